#!/bin/bash
# ofishim info, and the tool's command line.
. test/harness/tap.sh
. test/tool/programs.sh

# field KEY...: that member of the JSON in OUTPUT.
field() {
    perl -MJSON::PP -e 'local $/; my $value = decode_json(<STDIN>);
        $value = ref $value eq "ARRAY" ? $value->[$_] : $value->{$_} for @ARGV;
        print $value // "null"' "$@" <<<"$OUTPUT"
}

check_output '--version' '^ofishim [0-9]+\.[0-9]+\.[0-9]+$' "$OFISHIM" --version
check_output '--help lists the commands' '^ +doctor ' "$OFISHIM" --help
check_output 'run has help of its own' '-- PROGRAM' "$OFISHIM" run --help
check_fails 'no command gets the help' '^ +info ' "$OFISHIM"
check_fails 'an unknown command is named' 'not expected: docter' "$OFISHIM" docter
is 'as a usage error' "$STATUS" 2

if have_hosts 'a job between hosts'; then
    # shellcheck disable=SC2016 # Expanded inside.
    run "$WITH_HOSTS" 1 sh -c '"$HOSTS_SH" host1 "$0" info --json' "$OFISHIM"
    is 'the interface is the one that reaches other hosts' "$(field domain)" eth0
fi

export OFISHIM_INTERFACE=lo
run "$OFISHIM" info --json --provider 'tcp;ofi_rxm'
is 'JSON has the provider that was asked for' "$(field provider)" 'tcp;ofi_rxm'
is 'and its capabilities' "$(field capabilities rma) $(field capabilities tagged)" 'native native'
is 'atomics are ours by default' "$(field capabilities atomics)" emulated
library=$(field library path)
check 'the library is a file' test -f "$library"
run env OFISHIM_ATOMICS=native "$OFISHIM" info --json --provider 'tcp;ofi_rxm'
is "and the provider's on request" "$(field capabilities atomics)" native

odd=$SCRATCH/$'a "b\\\xff'
mkdir "$odd" && cp "$library" "$odd/libfabric.so.1"
run env OFISHIM_LIBRARY="$odd" "$OFISHIM" info --json
like 'any path stays text in JSON' "$(field library path 2>/dev/null)" 'a "b\\.*/libfabric.so.1$'
is 'the best candidate is chosen' "$(field candidates 0 reason)" null
unlike 'and the last has its reason' "$(field candidates -1 reason)" '^(null)?$'

check_output 'the table has the library' "^libfabric +[0-9.]+ at $library\$" "$OFISHIM" info
like 'and the capabilities' "$OUTPUT" '^rma +native$'
is 'and one chosen candidate' "$(grep -c '  chosen$' <<<"$OUTPUT")" 1
check_fails 'a wrong provider is refused with the right ones' 'tpc.*tcp' "$OFISHIM" info --provider tpc
# shellcheck disable=SC2016 # Expanded inside.
check_fails 'a full disk is an error' 'cannot write' sh -c '"$0" info >/dev/full' "$OFISHIM"

name='a second libfabric is refused where it would mix with the first'
if [[ -n $TEST_SANITIZE ]]; then
    skip "$name" "a sanitizer's malloc cannot be replaced"
else
    $TEST_CC -shared -fPIC -o "$SCRATCH/malloc.so" -x c - <<<'void __libc_free(void *);
        void free(void *block) { __libc_free(block); }'
    check_fails "$name" "cannot be kept apart from $library" \
        env LD_PRELOAD="$SCRATCH/malloc.so $library" OFISHIM_LIBRARY="$odd" "$OFISHIM" info
    check 'but the first may be named' \
        env LD_PRELOAD="$SCRATCH/malloc.so $library" OFISHIM_LIBRARY="$library" "$OFISHIM" info
    check 'and with the usual malloc they stay apart' \
        env LD_PRELOAD="$library" OFISHIM_LIBRARY="$odd" "$OFISHIM" info
    $TEST_CC -fno-pic -no-pie -o "$SCRATCH/fixed" -Iinclude test/loader/fixed_address.c \
        -L"$TEST_BUILD/lib" -Wl,-rpath,"$DROPINS/.." -lofishim
    check 'also in a program that takes the address of free' \
        env LD_PRELOAD="$library" OFISHIM_LIBRARY="$odd" "$SCRATCH/fixed"
fi

done_testing
