#!/bin/bash
# Links test/loader/static_test.c in static link mode and runs it, where libfabric.a can be linked.
. test/harness/tap.sh

read -ra compile <<<"$TEST_CC $TEST_FABRIC_CFLAGS -Iinclude"
read -ra fabric <<<"$TEST_FABRIC_STATIC_LIBS"

echo 'int main(void) { return 0; }' >"$SCRATCH/empty.c"
run "${compile[@]}" -o "$SCRATCH/empty" "$SCRATCH/empty.c" -Wl,-u,fi_getinfo "${fabric[@]}"
((STATUS == 0)) || skip_all "libfabric.a cannot be linked: ${OUTPUT%%$'\n'*}"

"${compile[@]}" -o "$SCRATCH/static_test" test/loader/{static_test,plain}.c \
    "$TEST_BUILD/lib/libofishim-static.a" "${fabric[@]}" -lcmocka -lstdc++ -lm -ldl &&
    "$SCRATCH/static_test"
