#!/bin/bash
# Bad input to a drop-in ends the whole job with a message that names the cause.
. test/dropin/armci/launch.sh
mpi=${MPIS[-1]}
jobs=$TEST_BUILD/test/dropin/armci

abis=(comex armci-mpi)
while read -r mistake pattern; do
    abi=${abis[tap_count % 2]}
    check_stops "${mistake//_/ }" "$pattern" launch "$mpi" 2 "$jobs/$mpi-$abi" "$mistake"
done <<'END'
put_before_init                  ARMCI_Put: ARMCI is not initialized
address_outside_every_allocation rank 0: ARMCI_Put: .*0x[0-9a-f]+
no_such_rank                     rank 0: ARMCI_Get: .*99
negative_count                   count of a stride level is negative: -2
negative_bytes                   bytes in a transfer is negative: -8
too_many_levels                  9 stride levels; 0 to 8
unknown_type                     77 is not an accumulate type
allocation_too_large             ARMCI_Malloc: .*1152921504606846976
free_twice                       already freed
free_different_arrays            one and the same allocation
freed_group                      group 1 was never created, or was freed
rank_listed_twice                rank 1 is listed twice
group_too_large                  a group of 1073741824 ranks cannot be made from one of 2
lock_without_mutexes             call ARMCI_Create_mutexes first
unknown_reduction                unknown reduction "avg"
error_with_code_zero             rank 0: the %s program gave up
finalize_alone_and_abort         reached the abort
END

for mpi in "${MPIS[@]}"; do
    OFISHIM_LIBRARY=$SCRATCH/absent.so check_stops "$mpi: no libfabric" 'ARMCI_Init: .*absent.so' \
        launch "$mpi" 2 "$jobs/$mpi-comex" surface
done
OFISHIM_PROVIDER=tcp FI_PROVIDER=udp check_stops 'no matching provider' 'FI_PROVIDER="udp" hides' \
    launch "$mpi" 2 "$jobs/$mpi-comex" surface

if have_mpi openmpi 'the wrong MPI' && have_mpi mpich 'the wrong MPI'; then
    DROP_INS=$TEST_BUILD/lib/ofishim/mpich check_stops "MPICH's drop-in under Open MPI" \
        'built for MPICH, but the program uses Open MPI; .*lib/ofishim/openmpi' \
        launch openmpi 1 "$jobs/openmpi-comex" surface
    DROP_INS=$TEST_BUILD/lib/ofishim/openmpi check_stops "Open MPI's drop-in under MPICH" \
        'built for Open MPI, but the program uses MPICH; .*lib/ofishim/mpich' \
        launch mpich 1 "$jobs/mpich-armci-mpi" surface
fi
done_testing
