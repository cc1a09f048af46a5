#!/bin/bash
# A rank that is lost while others wait for it ends the job, and is named with its host.
. test/dropin/armci/launch.sh
[[ $TEST_MPIS == *openmpi* ]] || skip_all 'built without Open MPI'
job=$TEST_BUILD/test/dropin/armci/openmpi-comex
export OFISHIM_TIMEOUT=2

check_stops 'a neighbour is stopped' 'in a barrier: .*peer 2 \(.*has not answered' \
    launch openmpi 3 "$job" lost_in_barrier
# These run beside the others.
for wait in notice message_from_anyone; do
    (
        OFISHIM_TIMEOUT=1 run launch openmpi 2 "$job" "lost_before_$wait"
        declare -p STATUS OUTPUT >"$SCRATCH/$wait"
    ) &
done
for call in barrier reduction broadcast allocation group_creation finalization; do
    have_hosts "${call/_/ }" || continue
    check_stops "${call/_/ }" '^ofishim: .*peer 1 \(host2.*has not answered' \
        launch openmpi host1:1,host2:1 "$job" "lost_in_$call"
done
wait
for wait in notice message_from_anyone; do
    # shellcheck source=/dev/null
    . "$SCRATCH/$wait"
    like "waiting for a ${wait//_/ }" "$STATUS $OUTPUT" '^1 ofishim: .*peer 1 \(.*has not answered'
done
done_testing
