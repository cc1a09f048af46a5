#!/bin/bash
# The preloaded library, built for AArch64 and run in an emulator.
. test/harness/tap.sh
. test/takeover/shapes.sh
COMPILER='aarch64-linux-gnu-gcc -mbranch-protection=standard'
for tool in aarch64-linux-gnu-gcc qemu-aarch64; do
    command -v $tool >/dev/null || skip_all "$tool is not installed"
done

preloaded() {
    qemu-aarch64 -cpu max -L /usr/aarch64-linux-gnu -E LD_PRELOAD="$SCRATCH/libofishim-preload.so" "$@"
}

check 'it builds without a warning' compile libofishim-preload.so -std=c11 -D_GNU_SOURCE -Isrc \
    -Wall -Wextra -Wconversion -Werror -O2 -fvisibility=hidden -shared src/preload/*.c
check_shapes d503245f
make_shapes tiny libmpi.so.12 -DNO_ROOM
check_output 'a function of one instruction has room for its jump' '^alias 1' preloaded "$SCRATCH/tiny"
done_testing
