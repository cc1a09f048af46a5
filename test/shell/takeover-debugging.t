#!/bin/bash
# A takeover works under sanitizers and debuggers, and from the symbols that debuggers use.
. test/takeover/jobs.sh
mpi=${MPIS[-1]}
answer='^the last rank is number 1$'

# alone NAME COMMAND...: as `serves`, without a launcher.
alone() {
    run timeout 60 "$OFISHIM" run -- "${@:2}"
    if ((STATUS == 0)) && grep -q "$answer" <<<"$OUTPUT"; then
        is "$1" "$(puts_carried)" 1
    else
        fail "$1" "$OUTPUT" "exit status $STATUS"
    fi
}

for sanitizer in address undefined leak thread; do
    if [[ -n $TEST_SANITIZE ]]; then
        skip "a program under the $sanitizer sanitizer" 'ofishim has a sanitizer of its own'
    elif echo 'int main(void) { return 0; }' | $TEST_CC -xc - -fsanitize=$sanitizer -o "$SCRATCH/empty" 2>/dev/null &&
        "$SCRATCH/empty" 2>/dev/null; then
        make_comex sanitized "$mpi" -fsanitize=$sanitizer
        # The MPIs leak and race, and UCX's memory hooks crash ThreadSanitizer.
        ASAN_OPTIONS=detect_leaks=0 LSAN_OPTIONS=detect_leaks=0 TSAN_OPTIONS=report_bugs=0 UCX_MEM_EVENTS=no \
            alone "a program under the $sanitizer sanitizer" "$SCRATCH/sanitized"
    else
        skip "a program under the $sanitizer sanitizer" 'it does not work here'
    fi
done

make_comex libga.so "$mpi" -shared
with_mpi none -o "$SCRATCH/opener" test/takeover/opener.c
alone 'a library that is loaded later' "$SCRATCH/opener" "$SCRATCH/libga.so"
OFISHIM_FOLLOW_DLOPEN=off run timeout 60 "$OFISHIM" run -- "$SCRATCH/opener" "$SCRATCH/libga.so"
like 'keeps its ARMCI if OFISHIM_FOLLOW_DLOPEN is off' "$OUTPUT" 'own P?ARMCI'
OFISHIM_FOLLOW_DLOPEN=maybe check_fails 'a bad value is named' 'OFISHIM_FOLLOW_DLOPEN is "maybe"' \
    timeout 60 "$OFISHIM" run -- "$SCRATCH/opener" "$SCRATCH/libga.so"

if [[ -z $TEST_SANITIZE ]] && can_link -pg && command -v gprof >/dev/null; then
    make_comex profiled "$mpi" -pg -O0
    alone 'a program that is built with -pg' env -C "$SCRATCH" ./profiled
    unlike 'gets no warning' "$OUTPUT" 'ofishim: warning'
    check_output 'and gprof counts its calls' ' 1 .* run$' gprof -b -p "$SCRATCH"/{profiled,gmon.out}
    with_mpi "$mpi" -pg -o "$SCRATCH/opener" test/takeover/opener.c
    run timeout 60 "$OFISHIM" run -- env -C "$SCRATCH" ./opener ./libga.so
    like 'one that loads libraries is told that they are not seen' "$OUTPUT" 'warning: opener is profiled'

    with_mpi none -shared -o "$SCRATCH/hook.so" -xc - -xnone \
        <<<$'#include <stdio.h>\nvoid __gmon_start__(void) { puts("their hook"); }'
    check_output "another library's profiling hook is still called" '^their hook$' \
        env LD_PRELOAD="$DROPINS/libofishim-preload.so:$SCRATCH/hook.so" /bin/true
else
    skip 'gprof' 'it is not installed, or this build has a sanitizer'
fi

gdb=(gdb -batch -nx -iex 'set auto-solib-add off')
if [[ $("${gdb[@]}" -ex run /bin/true 2>&1) == *'exited normally'* ]]; then
    # Unoptimised, a function's breakpoint comes four bytes after its start.
    make_comex debugged "$mpi" -O0 -g -fcf-protection=none
    alone 'breakpoints that are set before the start and after it' "${gdb[@]}" \
        -ex 'break *PARMCI_Put' -ex 'break PARMCI_Barrier' -ex 'break main' -ex run \
        -ex 'break PARMCI_Malloc' -ex continue -ex continue -ex delete -ex continue "$SCRATCH/debugged"
    like 'and the debugger stops at the function' "$OUTPUT" 'Breakpoint 1, PARMCI_Put'
    if [[ $(uname -m) == x86_64 ]]; then
        check_output 'a breakpoint in the middle of a jump is refused' "a debugger's breakpoint in P?ARMCI_Put" \
            timeout 60 "$OFISHIM" run -- "${gdb[@]}" -ex 'break *PARMCI_Put+1' -ex run "$SCRATCH/debugged"
    fi
else
    skip 'breakpoints' 'gdb is not installed, or may not trace'
fi

# foreseen NAME PROGRAM: doctor reads the symbols as the job does.
foreseen() { check_output "$1" 'serves it by a takeover' "$OFISHIM" doctor --program-only "$2"; }
# unfound NAME PATTERN PROGRAM
unfound() {
    run "$OFISHIM" run "$3"
    stopped "$1" "$2"
}

make_comex whole "$mpi" -Wl,--build-id=0x0123456789abcdef -Wl,--export-dynamic-symbol=PARMCI_Put
make_comex other "$mpi" -Wl,--build-id=0xfedcba9876543210
make_comex nameless "$mpi" -Wl,--build-id=none
make_armci_mpi armci-mpi "$mpi"
cd "$SCRATCH" || exit

strip -o stripped whole
unfound 'the refusal of a stripped program says how to strip it' 'strip -w -K' ./stripped
advice=$(grep -o 'strip -w [^`]*' <<<"$OUTPUT")
like 'as the manual does' "$(grep -cF -- "$advice" "$TEST_SOURCE/docs/global-arrays.md")" '^[1-9]'
for program in whole armci-mpi; do
    [[ -f $program ]] && eval "$advice -o kept $program" && alone "and that works: $program" ./kept
done

for program in whole other nameless; do objcopy --only-keep-debug $program $program.debug; done
objcopy --strip-all --add-gnu-debuglink=whole.debug whole linked
alone 'a debug file beside the program' ./linked
foreseen 'as doctor says' ./linked
mv whole.debug away.debug
unfound 'one that is missing is named' 'its debug file is not installed' ./linked
cp other.debug whole.debug
unfound 'one of another build is not used' 'its debug file is of another build' ./linked

objcopy --strip-all --add-gnu-debuglink=nameless.debug nameless summed
mkdir .debug && mv nameless.debug .debug
foreseen 'without a build ID, one in .debug that has the right checksum' ./summed
echo >>.debug/nameless.debug
unfound 'but not one with another' 'its debug file is of another build' ./summed

mkdir -p lib/.build-id/01 && cp away.debug lib/.build-id/01/23456789abcdef.debug
installed=(unshare --map-root-user --mount sh -c 'mount --bind lib /usr/lib/debug && exec "$@"' -)
if "${installed[@]}" true 2>/dev/null; then
    check_output 'one that is installed under its build ID' 'serves it by a takeover' \
        "${installed[@]}" "$OFISHIM" doctor --program-only ./stripped
else
    skip 'one that is installed under its build ID' '/usr/lib/debug is missing, or cannot be mounted over'
fi

if command -v xz >/dev/null; then
    objcopy --strip-symbol=PARMCI_Put --strip-symbol=ARMCI_Put away.debug mini && xz mini
    objcopy --add-section .gnu_debugdata=mini.xz stripped packed
    alone '.gnu_debugdata, which leaves out what the program exports' ./packed
    head -c 200 mini.xz >cut.xz && objcopy --add-section .gnu_debugdata=cut.xz stripped packed
    unfound 'a damaged one is named' 'its .gnu_debugdata is damaged' ./packed
else
    skip '.gnu_debugdata' 'xz is not installed'
fi
cd "$TEST_SOURCE" || exit
if make_comex inlined "$mpi" -flto 2>/dev/null && eval "$advice '$SCRATCH/inlined'"; then
    unfound 'stripping does not hide link-time optimisation' 'link-time|stripped of' "$SCRATCH/inlined"
fi
done_testing
