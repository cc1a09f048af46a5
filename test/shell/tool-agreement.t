#!/bin/bash
# What `ofishim doctor` says of a program is what `ofishim run` then does.
. test/takeover/jobs.sh
mpi=${MPIS[0]}
examine() { "$OFISHIM" doctor --program-only "$SCRATCH/$1"; }

# both_refuse NAME PATTERN PROGRAM
both_refuse() {
    run "$OFISHIM" run "$SCRATCH/$3"
    stopped "$1" "$2"
    check_fails 'as doctor says' "FAULT .*$2" examine "$3"
}

# with_library NAME LIBRARY: a sound program that holds ComEx, and needs that library too.
with_library() { make_comex "$1" "$mpi" -Wl,--no-as-needed "$SCRATCH/$2"; }

make_comex sound "$mpi"
with_mpi "$mpi" -shared -DTRAIT=armci_init_fence -o "$SCRATCH/libunknown.so" test/takeover/held_comex.c
with_library twofold libunknown.so
both_refuse 'a second ARMCI that cannot be served' 'its ARMCI is neither' twofold
with_mpi "$mpi" -shared -DTRAIT=gmr_create -o "$SCRATCH/libother.so" test/takeover/held_comex.c
with_library mixed libother.so
both_refuse 'a second ARMCI of the other kind' 'holds both ComEx and ARMCI-MPI' mixed

# The drop-in finds this library first, which is of the right release but has no functions.
mkdir -p "$SCRATCH/prefix/lib/ofishim/$mpi" "$SCRATCH/prefix/bin"
cp "$OFISHIM" "$SCRATCH/prefix/bin"
cp -P "$TEST_BUILD"/lib/libofishim.so* "$SCRATCH/prefix/lib"
cp "$DROPINS"/libofishim-preload.so "$SCRATCH/prefix/lib/ofishim"
OFISHIM=$SCRATCH/prefix/bin/ofishim both_refuse 'a drop-in that is missing' 'takeover-comex.so is missing' sound
cp "$DROPINS/$mpi/takeover-comex.so" "$SCRATCH/prefix/lib/ofishim/$mpi"
with_mpi none -shared -o "$SCRATCH/prefix/lib/ofishim/$mpi/libofishim.so.1" -xc - -xnone \
    -Wl,--version-script=<(echo 'OFISHIM_1.0 {};') <<<'int nothing;'
OFISHIM=$SCRATCH/prefix/bin/ofishim both_refuse 'a drop-in that does not load' \
    "does not load: .*OFISHIM_1.* not found" sound

make_library swapped.lib "$mpi" libarmci.so.0 comex_malloc
with_mpi "$mpi" -shared -Wl,-soname,libarmci.so.0 -o "$SCRATCH/swapped.lib/libarmci.so.0" test/takeover/held_comex.c
make_program swapped "$mpi" -DSYMBOL=ARMCI_Novelty "$SCRATCH/swapped.lib/libarmci.so.0" -Wl,-rpath,"$SCRATCH/swapped.lib"
check_output 'a swap that would take a function away is not made' "^library $SCRATCH/swapped.lib/" \
    "$OFISHIM" run "$SCRATCH/swapped"
check_output 'as doctor says' 'serves it by a takeover' examine swapped

# shellcheck disable=SC2086 # A list of words.
make_program over-fabric "$mpi" -DSYMBOL=MPI_Win_free -Wl,--no-as-needed $TEST_FABRIC_LIBS
check_output 'doctor says that the libfabric drop-in goes under an MPI' 'puts the libfabric drop-in under its MPI' \
    examine over-fabric
like 'beside the drop-in for its windows' "$OUTPUT" 'serves its one-sided MPI calls'
check_output 'as it does' "calling init: $DROPINS/libfabric/" env LD_DEBUG=libs "$OFISHIM" run "$SCRATCH/over-fabric"
make_program windows "$mpi" -DSYMBOL=MPI_Win_free
OFISHIM_PROVIDER=tcp check_output 'so it does when a provider is chosen' 'an MPI included' examine windows

# cannot_start NAME PATTERN FILE
cannot_start() {
    chmod +x "$SCRATCH/$3"
    check_fails "$1" "^ofishim: cannot run .*$2" "$OFISHIM" run "$SCRATCH/$3"
    is 'with the usual status' "$STATUS" 126
    check_fails 'as doctor says' "FAULT .*$2" examine "$3"
}
make_program alien "$mpi" -DSYMBOL=MPI_Win_free -Wl,--dynamic-linker=/absent/ld.so
cannot_start "another system's program" 'dynamic loader /absent/ld.so is not on this host' alien
printf '#!/absent/python\n' >"$SCRATCH/orphan"
cannot_start 'a script without its interpreter' 'interpreter /absent/python is not on this host' orphan
for interpreter in /bin/sh '/usr/bin/env sh'; do
    printf '#!%s\r\necho it ran\r\n' "$interpreter" >"$SCRATCH/crlf"
    cannot_start "Windows line ends after $interpreter" 'has Windows line ends' crlf
done
eval "$(grep -o 'sed .*' <<<"$OUTPUT")"
check_output 'the cure works' '^it ran$' "$OFISHIM" run "$SCRATCH/crlf"
printf '#!/usr/bin/perl -w\r\nprint "it ran\\n";\r\n' >"$SCRATCH/crlf"
check_output 'a script that bears them runs' '^it ran$' "$OFISHIM" run "$SCRATCH/crlf"
like 'with a warning' "$OUTPUT" '^ofishim: warning: .*Windows line ends'

with_mpi none -shared -fno-sanitize=all -o "$SCRATCH/policy.so" test/tool/no_execmod.c
forbidden='forbids a process to change its own code'
LD_PRELOAD=$SCRATCH/policy.so both_refuse "a system that forbids changes to a file's code" "$forbidden" sound
if make_armci_mpi armci-mpi "$mpi"; then
    policy=(env "LD_PRELOAD=$SCRATCH/policy.so" "$OFISHIM")
    check_output 'ARMCI-MPI is then served through its MPI calls' 'the last rank is number 1$' \
        launch "$mpi" 1 "${policy[@]}" run "$SCRATCH/armci-mpi"
    check_output 'as doctor says' 'serves its one-sided MPI calls' \
        "${policy[@]}" doctor --program-only "$SCRATCH/armci-mpi"
    ONLY_LOADED=1 run "${policy[@]}" run "$SCRATCH/armci-mpi"
    stopped 'but never after a takeover that failed half way' "$forbidden"
fi
done_testing
