#!/bin/bash
# A job that cannot be served stops before any data moves, with one message and the status 125.
. test/takeover/jobs.sh
# shellcheck disable=SC2016 # Expanded by the scripts.
{
    make_script careless '"$@"' 'exit 0'
    make_script careful '"$@"'
    # by-rank COMMAND...: each rank runs one of them.
    make_script by-rank 'shift "${OMPI_COMM_WORLD_RANK:-$PMI_RANK}"' 'eval "exec $1"'
}

# Except in Open MPI, a rank that is not ours shows only by its silence, like a slow one. So these
# wait in the background.
launch "${MPIS[0]}" 2 env "LD_LIBRARY_PATH=$DROPINS/${MPIS[0]}:${LD_LIBRARY_PATH:-}" \
    "$TEST_BUILD/test/dropin/armci/${MPIS[0]}-comex" one_rank_starts_slowly >"$SCRATCH/slow" 2>&1 &
for mpi in "${MPIS[@]}"; do
    make_armci_mpi "$mpi-real" "$mpi" || continue
    ours="'$OFISHIM' run '$SCRATCH/$mpi-real'"
    theirs="'$SCRATCH/$mpi-real'"
    (
        [[ $mpi == openmpi ]] || export OFISHIM_TIMEOUT=5
        OMPI_MCA_mpi_yield_when_idle=1 run launch "$mpi" 4 nice -n 19 "$SCRATCH/by-rank" \
            "$theirs" "$ours" "$theirs" "$ours"
        declare -p STATUS OUTPUT >"$SCRATCH/$mpi.mixed"
    ) &
done

for mpi in "${MPIS[@]}"; do
    make_comex sound "$mpi"
    make_comex stripped "$mpi" -s
    refuses "$mpi: a stripped program, behind a script that ignores its status" \
        "rank 0 on .*cannot serve $SCRATCH/stripped: it was stripped" "$mpi" 3 \
        "$OFISHIM" run "$SCRATCH/careless" "$SCRATCH/stripped"
    refuses "$mpi: only some ranks are stripped" 'rank 1 on .*it was stripped' "$mpi" 4 \
        "$OFISHIM" run "$SCRATCH/by-rank" "$SCRATCH"/{sound,stripped,sound,stripped}

    cp "$SCRATCH/sound" "$SCRATCH/setuid"
    if chown 65534 "$SCRATCH/setuid" 2>/dev/null && chmod u+s "$SCRATCH/setuid"; then
        refuses "$mpi: a setuid program" 'the program is setuid' "$mpi" 2 "$OFISHIM" run "$SCRATCH/setuid"
        refuses "$mpi: and one behind a script" 'the program is setuid' "$mpi" 2 \
            "$OFISHIM" run "$SCRATCH/careful" "$SCRATCH/setuid"
    else
        skip "$mpi: a setuid program" 'only root can give a file away'
    fi
    rm "$SCRATCH/setuid"
done

# refuses_alone NAME PATTERN PROGRAM: without a launcher; and doctor foresees it.
refuses_alone() {
    run "$OFISHIM" run "$SCRATCH/$3"
    stopped "$1" "$2"
    check_fails 'as doctor says' "FAULT .*$2" "$OFISHIM" doctor --program-only "$SCRATCH/$3"
}

refuses_alone 'a stripped program alone' 'it was stripped' stripped
make_comex unknown "$mpi" -DTRAIT=armci_init_fence
refuses_alone 'an unknown ARMCI' 'neither ComEx nor ARMCI-MPI' unknown
if can_link -flto; then
    make_comex inlined "$mpi" -flto -w
    refuses_alone 'link-time optimisation' 'link-time optimisation' inlined
else
    skip 'link-time optimisation' 'this compiler lacks it'
fi
if [[ -z $TEST_SANITIZE ]] && can_link -static; then
    $TEST_CC -static -o "$SCRATCH/whole" test/takeover/shapes.c -DMPI test/takeover/stand_in.c
    refuses_alone 'a wholly static program' 'linked statically as a whole' whole
    run "$OFISHIM" run env "$SCRATCH/whole"
    stopped 'and one behind a wrapper' 'linked statically as a whole'
else
    skip 'a wholly static program' 'it cannot be linked here'
fi

# The section table is last, and the loader does not read it.
head -c -100 "$SCRATCH/sound" >"$SCRATCH/cut" && chmod +x "$SCRATCH/cut"
run "$OFISHIM" run env "$SCRATCH/cut"
stopped 'a truncated program that still loads' 'holds ARMCI, but .*ends before its tables do'

refuses 'a function without a counterpart' 'it called ARMCI_Novelty' "$mpi" 3 \
    "$OFISHIM" run "$SCRATCH/sound" novelty
make_comex libga.so "$mpi" -shared -DTRAIT=armci_init_fence
refuses 'a library that Python loads' 'libga.so: its ARMCI is neither' "$mpi" 2 \
    "$OFISHIM" run python3 -c 'import ctypes, sys; ctypes.CDLL(sys.argv[1]).run(0)' "$SCRATCH/libga.so"
[[ ! -x $SCRATCH/$mpi-real ]] ||
    refuses 'ranks with different ARMCIs' 'hold different ARMCIs' "$mpi" 2 \
        "$OFISHIM" run "$SCRATCH/by-rank" "$SCRATCH/sound" "$SCRATCH/$mpi-real"

$TEST_CC -o "$SCRATCH/strict" test/takeover/no_writable_code.c
if "$SCRATCH/strict" true; then
    refuses 'a system that forbids writable code' 'forbids a process to change its own code' "$mpi" 2 \
        "$SCRATCH/strict" "$OFISHIM" run "$SCRATCH/sound"
    check_fails 'as doctor says' 'FAULT .*forbids a process' \
        "$SCRATCH/strict" "$OFISHIM" doctor --program-only "$SCRATCH/sound"
else
    skip 'a system that forbids writable code' 'this kernel cannot forbid it'
fi

# MPI-TS greets every rank, and so needs no timeout to be noticed.
with_mpi "$mpi" -o "$SCRATCH/greeter" test/takeover/greeter.c
OFISHIM_TIMEOUT=0 refuses 'a rank that runs on MPI-TS' 'rank 0 does, and rank 1 does not$' "$mpi" 2 \
    "$SCRATCH/by-rank" "'$OFISHIM' run '$SCRATCH/sound'" "'$SCRATCH/greeter'"

wait
like 'a rank that is slow in ARMCI_Init is waited for' "$(<"$SCRATCH/slow")" '^finished$'
for mpi in "${MPIS[@]}"; do
    [[ -f $SCRATCH/$mpi.mixed ]] || continue
    # shellcheck source=/dev/null
    . "$SCRATCH/$mpi.mixed"
    stopped "$mpi: ranks that were started without ofishim" 'rank 1 does, and rank 2 does not'
done
done_testing
