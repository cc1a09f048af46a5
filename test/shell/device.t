#!/bin/bash
# Device memory in the tool, the example and the drop-ins, on the driver in TEST_CUDA_DRIVER.
. test/dropin/armci/launch.sh
ofishim=$TEST_BUILD/bin/ofishim
[[ -x $ofishim ]] || skip_all 'built without the tool'
[[ $TEST_CUDA_DRIVER != /* ]] || export LD_LIBRARY_PATH=${TEST_CUDA_DRIVER%/*}

like "the PTX is that of the kernel's source; if not, run make ptx" "$(head -n 1 src/device/kernel_ptx.inc)" \
    "$(cat src/device/kernel.cu src/device/kernel.hpp | sha256sum | cut -c -16)"

export OFISHIM_INTERFACE=lo
check_output 'info shows the device and its routes' \
    '^device 0 +.+, [0-9]+ MiB; route within a host: ipc; between hosts: (pipeline|FI_HMEM)$' "$ofishim" info
check_output 'so does doctor' 'device 0: .* within a host: ipc' "$ofishim" doctor
OFISHIM_LIBRARY=$TEST_FAKE_LIBRARY TEST_FAKE_OPTIONS=hmem TEST_FAKE_DOMAINS=lo \
    check_output 'a provider that has FI_HMEM is the route' '"between_hosts": "FI_HMEM"' "$ofishim" info --json
CUDA_VISIBLE_DEVICES='' TEST_FAKE_CUDA_DEVICES=0 \
    check_output 'info says why there is no device' '^devices +none: the CUDA driver finds no device' "$ofishim" info
unset OFISHIM_INTERFACE

if have_hosts 'the pool'; then
    # shellcheck disable=SC2016 # Expanded inside.
    check_output 'clients on another host use the pool' '^2 clients gave their segments back$' \
        timeout 60 "$WITH_HOSTS" 2 bash -c '
        "$HOSTS_SH" host1 "LD_LIBRARY_PATH=${LD_LIBRARY_PATH-} $0 serve 2" | {
            read -r -a words
            for _ in 1 2; do "$HOSTS_SH" host2 "$0 use ${words[-1]@Q}" & done
            cat && wait
        }' "$TEST_BUILD/examples/device_pool"
    is 'and both read what they wrote' "$(grep -c 'were written, added to and read' <<<"$OUTPUT")" 2
fi

for mpi in "${MPIS[@]}"; do
    for shared in on off; do
        export OFISHIM_SHARED_MEMORY=$shared
        abi=$([[ $shared == on ]] && echo comex || echo armci-mpi)
        check_output "$mpi, shared memory $shared: ARMCI takes device buffers" '^finished$' \
            launch "$mpi" 2 "$TEST_BUILD/test/dropin/armci/$mpi-$abi" devices
        DROP_INS=/nonexistent check_output "$mpi, shared memory $shared: MPI takes device windows" \
            '^devices holds$' launch "$mpi" 2 "$ofishim" run -- "$TEST_BUILD/test/dropin/mpi/$mpi" devices
    done
done
unset OFISHIM_SHARED_MEMORY

if have_mpi openmpi 'the benchmark'; then
    check_output 'the benchmark runs, and checks its data' '^16 MiB accumulate' \
        launch openmpi 2 "$TEST_BUILD/bench/device/against_driver" bench/device/plain_sum.ptx
fi
done_testing
