#!/bin/bash
# Both ARMCI ABIs and ComEx give right values under each MPI. The checks are in test/dropin/armci.
. test/dropin/armci/launch.sh
jobs=$TEST_BUILD/test/dropin/armci

finishes() { check_output "$1" '^finished$' launch "${@:2}"; }

for mpi in openmpi mpich; do
    have_mpi $mpi "the drop-ins for $mpi" || continue
    for abi in comex armci-mpi; do
        job=$jobs/$mpi-$abi
        finishes "$mpi, $abi: shared memory" $mpi 2 "$job" surface
        OFISHIM_SHARED_MEMORY=off finishes "$mpi, $abi: static, through the provider" \
            $mpi 2 "$job-static" surface
        finishes "$mpi, $abi: restarts, also on sub-communicators" $mpi 2 "$job" restarts
    done
done
mpi=${MPIS[0]}
finishes 'one rank' "$mpi" 1 "$jobs/$mpi-comex" surface
finishes 'memory is served until the last rank has finalized' \
    "$mpi" 2 "$jobs/$mpi-comex" one_rank_is_late
OFISHIM_SHARED_MEMORY=off OFISHIM_PROGRESS=manual \
    finishes 'manual progress keeps the thread' "$mpi" 2 "$jobs/$mpi-armci-mpi" surface
like 'and says so' "$OUTPUT" 'warning: ignoring manual progress'

if have_mpi openmpi 'two hosts' && have_hosts 'two hosts'; then
    finishes 'two hosts of two ranks are two domains' \
        openmpi host1:2,host2:2 TEST_DOMAIN_SIZE=2 "$jobs/openmpi-comex" surface
    finishes 'unequal hosts are a domain for each rank' \
        openmpi host1:2,host2:1 TEST_DOMAIN_SIZE=1 "$jobs/openmpi-comex-static" surface
    finishes "two hosts, with ARMCI-MPI's ABI" \
        openmpi host1:1,host2:2 "$jobs/openmpi-armci-mpi" surface
    OMPI_MCA_pml=cm OMPI_MCA_mtl=ofi OMPI_MCA_mtl_ofi_provider_include='tcp;ofi_rxm' \
        finishes 'two hosts, while Open MPI sends through libfabric too' \
        openmpi host1:1,host2:1 TEST_DOMAIN_SIZE=1 "$jobs/openmpi-comex" surface
fi
done_testing
