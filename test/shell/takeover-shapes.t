#!/bin/bash
# The preloaded library writes its jumps safely, recognises each MPI, and leaves other processes be.
. test/harness/tap.sh
. test/tool/programs.sh
. test/takeover/shapes.sh
[[ -z $TEST_SANITIZE ]] || skip_all 'a sanitizer changes the shapes of the functions'
COMPILER=$TEST_CC
PRELOAD=$DROPINS/libofishim-preload.so
cp "$PRELOAD" "$SCRATCH"
preloaded() { LD_PRELOAD=$SCRATCH/libofishim-preload.so "$@"; }

case $(uname -m) in
x86_64)
    check_shapes fa1e0ff3
    make_shapes tiny libmpi.so.12 -DNO_ROOM
    check_fails 'a function with no room for a jump is refused' 'PARMCI_Fence is too short' \
        preloaded "$SCRATCH/tiny"
    ;;
aarch64) check_shapes d503245f ;;
*) skip_all 'a takeover works only on x86-64 and AArch64' ;;
esac

loader=$(readelf -p .interp "$SCRATCH/shapes" | grep -o '/.*')
check_output 'a program that ld.so starts is served' '^alias 1' preloaded "$loader" "$SCRATCH/shapes"

for soname in libmpich.so.12 libmpi_gnu_123.so.12 libmpi_cray.so.12 libmpi_intel.so.12; do
    make_mpi $soname && make_shapes family $soname
    check_output "$soname is of the MPICH family" '^alias 1' preloaded "$SCRATCH/family"
done
make_mpi libmpi_abi.so.1 && make_shapes standard libmpi_abi.so.1
check_fails 'the standard ABI needs a drop-in of its own' 'no drop-in for mpiabi' preloaded "$SCRATCH/standard"
mv "$SCRATCH/mpich" "$SCRATCH/mpiabi"
check_output 'and is served by that' '^alias 1' preloaded "$SCRATCH/standard"
make_mpi libmpi.so.1 && make_shapes strange libmpi.so.1
check_fails 'an unknown MPI is named' 'no drop-in can be built for that MPI: .*/libmpi.so.1$' \
    preloaded "$SCRATCH/strange"
compile inside test/takeover/shapes.c -DMPI test/takeover/stand_in.c -Wl,-u,gethostname
check_fails 'so is one that is linked statically' 'its MPI is not a shared library' preloaded "$SCRATCH/inside"

is 'the library needs only libc' "$(readelf -d "$PRELOAD" | grep NEEDED | grep -vE 'lib(c|dl)\.so')" ''
# shellcheck disable=SC2016 # Expanded by the program.
{
    show='echo "$LD_PRELOAD"'
    theirs=$SCRATCH/libmpi.so.1
    check_output "the user's LD_PRELOAD stays, and comes first" "^$theirs:$PRELOAD\$" \
        env LD_PRELOAD="$theirs" "$OFISHIM" run sh -c "$show"
    check_output 'a second ofishim run adds nothing' "^$PRELOAD\$" \
        env -u LD_PRELOAD "$OFISHIM" run "$OFISHIM" run sh -c "$show"
    check_output 'a wrapper that replaces LD_PRELOAD keeps both' "^$theirs:$PRELOAD\$" \
        "$OFISHIM" run env LD_PRELOAD="$theirs" sh -c "$show"
    check_output 'so does one that spawns' "^$PRELOAD\$" "$OFISHIM" run python3 -c \
        'import os, sys; os.waitpid(os.posix_spawnp("sh", sys.argv[1:], {}), 0)' sh -c "$show"
    ordinary='cd /; echo "$0 $#" | tr a-z A-Z; ./no-such-file; env absent; exit 9'
}
run sh -c "$ordinary" name 1 2
expected="$STATUS $OUTPUT"
run "$OFISHIM" run sh -c "$ordinary" name 1 2
is 'other programs behave as before' "$STATUS $OUTPUT" "$expected"
echo 'echo no first line' >"$SCRATCH/bare" && chmod +x "$SCRATCH/bare"
check_output 'a script needs no #! line' '^no first line$' "$OFISHIM" run "$SCRATCH/bare"

done_testing
