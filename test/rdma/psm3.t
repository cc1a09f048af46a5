#!/bin/bash
# The tests on a real psm3, which runs over sockets where it has no hardware.
. test/matrix/cells.sh
have_hosts psm3 || { done_testing && exit; }
export OFISHIM_PROVIDER=psm3 OFISHIM_LIBRARY=$TEST_PSM3 FI_PROVIDER_PATH=$TEST_PSM3/lib
# psm3 passes over links that are slower than the fastest, or virtual.
export PSM3_HAL=sockets PSM3_NIC=eth0 PSM3_NIC_SPEED=any

cell rma psm3 TEST_PLACEMENTS=mixed
cell rma 'psm3, native atomics' TEST_PLACEMENTS=hosts OFISHIM_ATOMICS=native
cell tagged psm3 TEST_PLACEMENTS=hosts
cell collective psm3 TEST_PLACEMENTS=mixed
report_cells
if have_mpi openmpi 'ARMCI on psm3'; then
    # shellcheck disable=SC2154 # From make.
    check_output 'ARMCI on psm3' '^finished$' "$WITH_HOSTS" 2 "$TEST_MPIEXEC_openmpi" \
        --mca pml ob1 --mca btl self,tcp --mca mtl ^ofi,psm2,psm --host host1,host2 \
        env TEST_DOMAIN_SIZE=1 LD_LIBRARY_PATH="$TEST_BUILD/lib/ofishim/openmpi" \
        "$TEST_BUILD/test/dropin/armci/openmpi-comex" surface
fi
done_testing
