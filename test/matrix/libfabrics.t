#!/bin/bash
# The same binaries on each libfabric of $TEST_LIBFABRICS with each software provider, and the
# sources against each folder of headers.
. test/matrix/cells.sh

# Leaves "PROVIDER ENDPOINTS" in OUTPUT, as the library would negotiate on loopback.
negotiate() {
    run env "$@" OFISHIM_INTERFACE=lo "$TEST_BUILD/bin/ofishim" info --json
    ((STATUS == 0)) || return
    OUTPUT=$(perl -MJSON::PP -0777 -ne 'print "@{decode_json(s/^[^{]*//r)}{qw(provider endpoints)}"' \
        <<<"$OUTPUT")
}

# try_provider LABEL LIBRARY PROVIDER ATOMICS
declare -A tried
try_provider() {
    local settings=(OFISHIM_LIBRARY="$2" OFISHIM_PROVIDER="$3" OFISHIM_ATOMICS="$4")
    if ! negotiate "${settings[@]}"; then
        local refusal='this libfabric lacks it|it has no native atomics'
        if [[ $OUTPUT =~ $refusal ]]; then
            skip "$1 $3, $4 atomics" "${BASH_REMATCH[0]}"
        else
            fail "$1 $3, $4 atomics" "$OUTPUT"
        fi
        return
    fi
    # "tcp" names a family, and may come down to a provider that is also tried by its own name.
    local provider=${OUTPUT% *} placements=$TEST_MATRIX_PLACEMENTS
    local name="$1 $provider, $4 atomics, ${OUTPUT##* } endpoint(s)"
    [[ -z ${tried[$name]:-} ]] || return 0
    tried[$name]=yes
    [[ $provider != shm ]] || placements=noshm
    cell rma "$name" "${settings[@]}" TEST_PLACEMENTS="$placements"
    [[ $4 == software ]] || return 0
    cell tagged "$1 $provider" "${settings[@]}" TEST_PLACEMENTS=host
    if [[ $3 == tcp ]]; then cell channel "$1 $provider" "${settings[@]}" TEST_PLACEMENTS=host; fi
}

compiles_against() {
    # shellcheck disable=SC2086 # A command with its flags.
    printf '%s\n' "$TEST_BUILD"/src/{ofi,negotiation,shim,transport,rma,channel,runtime}/*.cpp \
        src/{loader,dropin/libfabric}/*.cpp |
        xargs -P "$(nproc)" -n 1 ${TEST_COMPILE/ / -I$1 } -fsyntax-only
}

read -ra headers <<<"$TEST_LIBFABRIC_HEADERS"
for place in $TEST_LIBFABRICS; do
    library=${place#system}
    run env OFISHIM_LIBRARY="$library" OFISHIM_INTERFACE=lo "$TEST_BUILD/bin/ofishim" info
    if ((STATUS != 0)); then
        fail "$place loads" "$OUTPUT"
        continue
    fi
    release=$(awk '$1 == "libfabric" { print $2 }' <<<"$OUTPUT")
    for provider in shm tcp 'tcp;ofi_rxm' sockets 'udp;ofi_rxd'; do
        try_provider "$release" "$library" "$provider" software
        try_provider "$release" "$library" "$provider" native
    done
    # `make check` runs these on the system's.
    if [[ -n $library ]]; then
        check "$release: the endpoint's unit tests" \
            env OFISHIM_LIBRARY="$library" "$TEST_BUILD/test/unit/ofi/endpoint_test"
        check "$release: strangers at its port" \
            env OFISHIM_LIBRARY="$library" "$TEST_BUILD/test/unit/ofi/strangers_test"
        cell site_variables "$release" OFISHIM_LIBRARY="$library" TEST_PLACEMENTS=hosts
        cell connectivity "$release" OFISHIM_LIBRARY="$library" TEST_FILTER='*/a_*'
    fi
    report_cells
    for command in info doctor; do
        check_fails "$release: $command names an absent FI_TCP_IFACE" 'FI_TCP_IFACE="absent0"' \
            env OFISHIM_LIBRARY="$library" FI_TCP_IFACE=absent0 OFISHIM_PROVIDER=tcp \
            "$TEST_BUILD/bin/ofishim" $command
    done
    if [[ -v previous_library ]]; then
        check "$previous_release and $release in one job" env TEST_FIRST_LIBRARY="$previous_library" \
            TEST_SECOND_LIBRARY="$library" "$TEST_BUILD/test/matrix/mixed_releases"
    fi
    previous_library=$library previous_release=$release
    if [[ -n $library && -f ${library%/lib}/include/rdma/fabric.h ]]; then
        headers+=("${library%/lib}/include")
    fi
done

for folder in "${headers[@]}"; do
    check "$folder holds libfabric's headers" test -f "$folder/rdma/fabric.h" &&
        check "the sources compile against $folder" compiles_against "$folder"
done
done_testing
