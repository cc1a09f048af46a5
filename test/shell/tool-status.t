#!/bin/bash
# A job that is stuck is diagnosed by `ofishim status` and by its own warnings.
. test/dropin/armci/launch.sh
OFISHIM=$TEST_BUILD/bin/ofishim
[[ -x $OFISHIM && $TEST_MPIS == *openmpi* ]] || skip_all 'built without the tool or without Open MPI'
cp "$TEST_BUILD/test/tool/troubled-openmpi" "$SCRATCH/stuck$$"
log=$SCRATCH/log

# eventually NAME PATTERN COMMAND...
eventually() {
    for _ in {1..200}; do
        run "${@:3}"
        grep -qE -- "$2" <<<"$OUTPUT" && break
        sleep 0.1
    done
    like "$1" "$OUTPUT" "$2"
}
# Other tests run jobs too.
our_status() { "$OFISHIM" status | sed -n "/^stuck$$:/,/^\$/p"; }

OFISHIM_LONG_WAIT=1 OFISHIM_STATS=$SCRATCH/stats/ launch openmpi 3 "$SCRATCH/stuck$$" endless >"$log" 2>&1 &
eventually 'the job starts' '^rank 1 of 3' cat "$log"
process=$(awk '/^rank 1 of/ { print $NF }' "$log")
eventually 'status names the rank in the endless loop' \
    '=> rank 1 .* holds up 2 ranks here, and has been computing for' our_status
like 'and what the others wait in' "$OUTPUT" '^ +0 .* waiting in a barrier for rank 1'
eventually 'the job says so itself' \
    'rank [02] has waited [0-9.]+ s in a barrier; rank 1 \(.+\) has not arrived$' cat "$log"
is 'in one line for the job' "$(grep -c 'has waited 1\.' "$log")" 1

kill -STOP "$process"
eventually 'status sees that it is stopped' "=> rank 1 .* is stopped: .kill -CONT $process" our_status
eventually 'and so does the job' 'rank 1 .* does not answer' cat "$log"
kill -KILL "$process"
wait
is 'the job is then gone' "$(our_status)" ''
check_output 'its statistics have outlived it' '^stuck[0-9]+: 3 ranks on 1 host' \
    "$OFISHIM" report "$SCRATCH/stats"

check_stops "the program's error is called its own" \
    '^ofishim: the program itself stopped the job on MPI rank [0-2]: no such basis set' \
    launch openmpi 3 env OFISHIM_STATS=on "$SCRATCH/stuck$$" shared_error
# The put is queued, in a batch, if its target has yet to make a call after the collective.
like 'the statistics come before the abort' "$OUTPUT" '^ +put +(shared|batch) +1 +5000'
unlike 'and a rank that agrees with the one below it says nothing' "$(grep -c 'no such basis' <<<"$OUTPUT")" '^3$'
done_testing
