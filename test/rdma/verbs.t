#!/bin/bash
# The tests on libfabric's verbs provider and a Soft-RoCE device. The provider is named, so that
# nothing can pass over TCP.
if [[ -z ${TEST_RDMA_DEVICE:-} ]]; then
    if ! command -v qemu-system-x86_64 >/dev/null || [[ $(uname -m) != x86_64 ]]; then
        echo '1..0 # SKIP the guest needs qemu-system-x86_64, on an x86-64 host'
        exit
    fi
    SHARE="$TEST_BUILD ${TEST_LIBFABRICS//system/}" CORES=$(nproc) exec test/harness/with-rdma "$0"
fi
. test/matrix/cells.sh
export OFISHIM_PROVIDER='verbs;ofi_rxm'

# Pings a new server with these options, which must then end well.
ping_once() {
    local line server status
    exec 3< <(exec timeout 300 "$TEST_BUILD/bin/ofishim" ping --listen --once)
    server=$!
    read -r line <&3
    line=${line##* }
    "$TEST_BUILD/bin/ofishim" ping "$@" "${line//\'/}"
    status=$?
    wait $server && return $status
}

for place in $TEST_LIBFABRICS; do
    # Its own libibverbs must be found before the system's.
    export LD_LIBRARY_PATH=
    [[ $place == system ]] || LD_LIBRARY_PATH=${place%/lib}/lib
    check_output "$place: verbs opens" '^provider +verbs;ofi_rxm' "$TEST_BUILD/bin/ofishim" info
    name="$(awk '$1 == "libfabric" { print $2 }' <<<"$OUTPUT") verbs"
    is 'and no candidate is listed twice' "$(grep verbs <<<"$OUTPUT" | sort | uniq -d)" ''

    check_output "ofishim ping on $name" '^3 echoes of 65536 bytes .* all intact' \
        ping_once --count 3 --size 64KiB

    cell rdma "$name"
    if [[ -n ${TEST_SHORT:-} ]]; then
        cell channel "$name" TEST_PLACEMENTS=host TEST_FILTER='*/ends_know_each_other'
    else
        cell rma "$name" TEST_PLACEMENTS=mixed
        cell rma "$name, native atomics" TEST_PLACEMENTS=hosts OFISHIM_ATOMICS=native
        cell tagged "$name" TEST_PLACEMENTS=hosts
        cell channel "$name" TEST_PLACEMENTS=host
        cell collective "$name" TEST_PLACEMENTS=mixed
        cell rails "$name"
        cell model "$name, with rails" TEST_PLACEMENTS=mixed TEST_HOSTS=010 OFISHIM_RAILS=on TEST_OPERATIONS=6000
    fi
    report_cells
    if [[ -z ${TEST_SHORT:-} ]] && have_mpi openmpi "ARMCI on $name"; then
        # It is preloaded, as in an MPI that is linked to libfabric and does not use it.
        # shellcheck disable=SC2154 # From make.
        check_output "ARMCI on $name" '^finished$' "$TEST_MPIEXEC_openmpi" --host host1,host2 \
            env TEST_DOMAIN_SIZE=1 LD_PRELOAD=libfabric.so.1 \
            LD_LIBRARY_PATH="$TEST_BUILD/lib/ofishim/openmpi:$LD_LIBRARY_PATH" \
            OFISHIM_PROVIDER="$OFISHIM_PROVIDER" "$TEST_BUILD/test/dropin/armci/openmpi-comex" surface
    fi
done
done_testing
