#!/bin/bash
# A rank that is lost during a collective call ends the job, and is named with its host.
. test/dropin/armci/launch.sh
[[ $TEST_MPIS == *openmpi* ]] || skip_all 'built without Open MPI'
job=$TEST_BUILD/test/dropin/armci/openmpi-comex
export OFISHIM_TIMEOUT=2

check_stops 'a neighbour is stopped' 'in a barrier: .*peer 2 \(.*has not answered' \
    launch openmpi 3 "$job" lost_in_barrier
for call in barrier reduction broadcast allocation group_creation finalization; do
    have_hosts "${call/_/ }" || continue
    check_stops "${call/_/ }" '^ofishim: .*peer 1 \(host2.*has not answered' \
        launch openmpi host1:1,host2:1 "$job" "lost_in_$call"
done
done_testing
