# shellcheck shell=bash
# Builds programs that hold ARMCI, in $SCRATCH, and runs them as jobs.
. test/dropin/armci/launch.sh || exit
. test/tool/programs.sh
# No drop-in is on the search path unless `ofishim run` puts it there.
export DROP_INS=$SCRATCH/nothing OFISHIM_STATS=on

# make_comex NAME MPI ARGUMENT...
make_comex() {
    with_mpi "$2" -O2 -DCOMEX -o "$SCRATCH/$1" test/takeover/{client,held_comex}.c "${@:3}"
}

# make_armci_mpi NAME MPI ARGUMENT...: with Debian's. Fails, as a skip, if that is not installed.
make_armci_mpi() {
    can_link "-larmci-$2" || { skip "$1" "there is no libarmci-$2"; return 1; }
    with_mpi "$2" -o "$SCRATCH/$1" test/takeover/client.c "-larmci-$2" -lm "${@:3}" ||
        { fail "$1 builds"; return 1; }
}

# make_script NAME LINE...
make_script() {
    printf '%s\n' '#!/bin/sh' "${@:2}" >"$SCRATCH/$1"
    chmod +x "$SCRATCH/$1"
}

# How many puts the statistics in $OUTPUT count. The route varies, since a hold may queue one.
puts_carried() { awk '$1 == "put" { puts += $3 } END { print puts + 0 }' <<<"$OUTPUT"; }

# serves NAME MPI RANKS COMMAND...: the right answer came, and ofishim carried the puts.
serves() {
    run launch "$2" "$3" "$OFISHIM" run -- "${@:4}"
    if ((STATUS == 0)) && grep -q "the last rank is number $3\$" <<<"$OUTPUT"; then
        is "$1" "$(puts_carried)" "$3"
    else
        fail "$1" "$OUTPUT" "exit status $STATUS"
    fi
}

# stopped NAME PATTERN: the job that was just run ended with 125 and one message, and moved no data.
stopped() {
    if [[ $STATUS == 125 && $(grep -c '^ofishim: ' <<<"$OUTPUT") == 1 && $OUTPUT == *Cure:* &&
        $OUTPUT != *'the last rank'* && $OUTPUT != *'own PARMCI'* ]]; then
        like "$1" "$OUTPUT" "$2"
    else
        fail "$1" "$OUTPUT" "exit status $STATUS"
    fi
}

# refuses NAME PATTERN MPI RANKS COMMAND...
refuses() {
    run launch "$3" "$4" "${@:5}"
    stopped "$1" "$2"
}
