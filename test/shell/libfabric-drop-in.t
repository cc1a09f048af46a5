#!/bin/bash
# Programs that call libfabric themselves, with the drop-in on LD_LIBRARY_PATH.
. test/harness/tap.sh

DROP_IN=$TEST_BUILD/lib/ofishim/libfabric
FIXTURES=$TEST_BUILD/test/loader
RDM=type=3

# client [VARIABLE=VALUE...] NODE VERSION [HINT=VALUE...]
client() {
    local variables=()
    while [[ $1 == *=* ]]; do
        variables+=("$1")
        shift
    done
    env LD_LIBRARY_PATH="$DROP_IN" "${variables[@]}" timeout 60 "$FIXTURES/client" "$@"
}
on_stub() { client OFISHIM_LIBRARY="$FIXTURES/stub" TEST_STUB_VERSION="$1" "${@:2}"; }
providers() { awk '/threading=/ { print $1 }' <<<"$OUTPUT" | uniq | xargs; }

exports() { nm -D --defined-only "$1" | awk '$3 ~ /^fi_/ { sub("@@", "@", $3); print $3 }' | sort; }
check_output "it finds a library other than itself" "^ofishim: forwarding to libfabric" \
    client OFISHIM_LOG=info FABRIC_1.3 1.15 $RDM
real=$(sed -n 's/^ofishim: forwarding to .* at //p' <<<"$OUTPUT")
is "it exports all that the real one does" \
    "$(comm -13 <(exports "$DROP_IN/libfabric.so") <(exports "$real"))" ""
is "it exports 39 versioned symbols" "$(exports "$DROP_IN/libfabric.so.1" | wc -l)" 39

for node in 1.0:1.4 1.1:1.5 1.2:1.7 1.7:1.22 1.8:2.0 1.9:2.6 1.10:2.7; do
    check_output "a caller at FABRIC_${node%:*} is served" "^sockets lo" \
        client "FABRIC_${node%:*}" "${node#*:}" provider=sockets
done

run client OFISHIM_PROVIDER='sockets, TCP;ofi_rxm' OFISHIM_INTERFACE=127.0.0.0/8 FABRIC_1.3 1.15 $RDM
is "OFISHIM_PROVIDER chooses and orders, above layered providers' own calls" "$(providers)" \
    "sockets tcp;ofi_rxm"
is "OFISHIM_INTERFACE chooses" "$(cut -d' ' -f2 <<<"$OUTPUT" | sort -u)" lo
check_fails "a misspelt provider is refused" '"tpc".*did you mean tcp' \
    client OFISHIM_PROVIDER=tpc FABRIC_1.3 1.15
check_output "OFISHIM_COMPAT=off ignores the settings" "^sockets" \
    client OFISHIM_COMPAT=off OFISHIM_PROVIDER=tpc FABRIC_1.3 1.15
check_fails "it is never its own real library" "own drop-in" \
    client OFISHIM_LIBRARY="$DROP_IN" FABRIC_1.3 1.15
check_output "ComEx may name it as its library" "^sockets" \
    client COMEX_OFI_LIBRARY="$DROP_IN/libfabric.so" FABRIC_1.3 1.15

check_fails "no data is explained by what was asked" "asked for: .*FI_EP_RDM.*inject_size=1000000" \
    client FABRIC_1.3 1.15 $RDM inject=1000000
like "and by the hint that ruled each out" "$OUTPUT" "sockets: ruled out by tx_attr->inject_size"
like "which differs between providers" "$OUTPUT" "udp: ruled out by ep_attr->type=FI_EP_RDM"
check_fails "a bit that libfabric has no name for is blamed, and not its neighbour" \
    "sockets: ruled out by tx_attr->msg_order=FI_ORDER_DATA$" \
    client FABRIC_1.3 1.15 $RDM msg_order=$((1 | 1 << 16 | 1 << 50)) mode=$((1 << 59 | 1 << 5))
like "one that nobody has a name for is a number" "$OUTPUT" \
    'asked for: .*mode=0x20\|FI_CONTEXT, .*msg_order=FI_ORDER_RAR\|FI_ORDER_DATA\|0x4000000000000$'
check_fails "or by our setting" "sockets: ruled out by OFISHIM_PROVIDER" \
    client OFISHIM_PROVIDER=tcp FABRIC_1.3 1.15 provider=sockets
check_fails "or by libfabric's" 'sockets: FI_PROVIDER="tcp" hides it' \
    client FI_PROVIDER=tcp FABRIC_1.3 1.15 provider=sockets

# An MPI probes with queries that it expects to fail.
echo 'int nothing;' | $TEST_CC -shared -fPIC -x c -o "$SCRATCH/libmpi.so" -
in_mpi() { client LD_PRELOAD="$SCRATCH/libmpi.so" ASAN_OPTIONS=verify_asan_link_order=0 "$@"; }
run in_mpi FABRIC_1.3 1.15 $RDM inject=1000000
is "beside an MPI, no data gets no warning" "$OUTPUT" "fi_getinfo: No data available"
check_fails "unless the settings leave nothing at all" "efa: this libfabric lacks it" \
    in_mpi OFISHIM_PROVIDER=efa FABRIC_1.3 1.15

check_output "FI_THREAD_ENDPOINT becomes FI_THREAD_SAFE on 2.x" "^stub - threading=1" \
    on_stub 2.6 FABRIC_1.3 1.17 threading=5 buffered=4096
check_output "and stays on 1.x" "^stub - threading=5" on_stub 1.15 FABRIC_1.3 1.15 threading=5
check_fails "and with OFISHIM_COMPAT=off" "No data" \
    on_stub 2.6 OFISHIM_COMPAT=off FABRIC_1.3 1.17 threading=5
check_fails "a hint that nothing stronger serves is not dropped" "stub: ruled out by tx_attr->comp_order" \
    on_stub 2.6 FABRIC_1.3 1.17 comp_order=1

check_output "a newer API version is lowered" "^stub" on_stub 1.15 FABRIC_1.9 2.6
is "with one warning" "$(grep -c "warning: .*API 2.6, but .* is 1.15" <<<"$OUTPUT")" 1
check_fails "but not with OFISHIM_COMPAT=off" "not implemented" \
    on_stub 1.15 OFISHIM_COMPAT=off FABRIC_1.9 2.6
check_fails "a demand that the library cannot see is refused" "newer than this library" \
    on_stub 1.15 FABRIC_1.9 2.6 byte=223

check_output "an external provider loads, and its own queries are not filtered" "^sample " \
    client FI_PROVIDER_PATH="$FIXTURES" FI_SAMPLE_WORD=%s OFISHIM_PROVIDER=sample FABRIC_1.3 1.15
like "its parameters and log reach the real library" "$OUTPUT" "the word is %s, 100% sure"

check_output "our own loader passes over the drop-in" "^ok .*plain_libfabric_works" \
    env LD_LIBRARY_PATH="$DROP_IN" CMOCKA_MESSAGE_OUTPUT=TAP "$FIXTURES/loader_test"

name="Open MPI's OFI transport passes messages"
if [[ -n $TEST_SANITIZE ]]; then
    skip "$name" "MPI loads the drop-in too late for a sanitizer"
elif have_mpi openmpi "$name" && have_hosts "$name"; then
    if ompi_info --parsable | grep -c '^mca:mtl:ofi:' >/dev/null; then
        "${TEST_MPICC_openmpi:?}" -o "$SCRATCH/exchange" test/loader/mpi_exchange.c
        check_output "$name" "^rank 1 received it all" "$WITH_HOSTS" 2 timeout 100 \
            "${TEST_MPIEXEC_openmpi:?}" --host host1,host2 -x LD_LIBRARY_PATH="$DROP_IN" -x OFISHIM_LOG=info \
            --mca pml cm --mca mtl ofi --mca mtl_ofi_provider_include 'tcp;ofi_rxm' "$SCRATCH/exchange"
        like "through the drop-in" "$OUTPUT" "^ofishim: forwarding to libfabric"
        unlike "which has nothing to warn of" "$OUTPUT" "^ofishim: (warning|error)"
    else
        skip "$name" "this Open MPI was built without libfabric"
    fi
fi

done_testing
