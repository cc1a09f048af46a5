#!/bin/bash
# examples/plain_runtime.c between two hosts, in both link modes, on real providers and on each fake.
. test/harness/tap.sh

[[ " $TEST_MPIS " == *" openmpi "* ]] || skip_all 'built without openmpi'
obstacle=$("$WITH_HOSTS" --probe) || skip_all "$obstacle"
program=$TEST_BUILD/examples/openmpi/plain_runtime
# The MPI stays off libfabric, which is the fake in some of these.
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,tcp OMPI_MCA_mtl=^ofi,psm2,psm
unset OFISHIM_PROVIDER OFISHIM_INTERFACE OFISHIM_LIBRARY

# start MODE VARIABLE=VALUE...: leaves the job's output in $SCRATCH/MODE.
start() {
    local suffix=-$1
    mkdir -p "$SCRATCH/$1.sockets"
    "$WITH_HOSTS" 2 timeout 100 "${TEST_MPIEXEC_openmpi:?}" --host host1,host2 \
        env TEST_FAKE_SOCKETS="$SCRATCH/$1.sockets" "${@:2}" "$program${suffix%-dynamic}" -v \
        >"$SCRATCH/$1" 2>&1 </dev/null || echo "exit status $?" >>"$SCRATCH/$1"
}

# try NAME PROVIDER SECOND-PROVIDER VARIABLE=VALUE...: both modes at once. The providers are patterns.
try() {
    local mode output second=${3:+, those on a second endpoint of $3}
    for mode in dynamic static; do start $mode "${@:4}" & done
    wait
    for mode in dynamic static; do
        output=$(grep -v '^ofishim: warning' "$SCRATCH/$mode" | tr -s ' \n' ' ')
        like "$1, $mode" "$output" "provider $2 on [^ ]+ capabilities [^,]*, [^,]*atomics$second (passed|transfers) .*: right \$"
    done
}

fake() {
    try "the fake $1" "$2" "$3" LD_LIBRARY_PATH="${TEST_FAKE_LIBRARY%/*}" TEST_FAKE_PROVIDERS="$1" "${@:4}"
}

try 'by default' '[^ ]+' ''
like 'static link mode loads no library' "$(<"$SCRATCH/static")" '^library .* at \(static\)$'
try 'udp, whose atomics are broken' 'udp;ofi_rxd' 'tcp;ofi_rxm' OFISHIM_PROVIDER='udp,tcp;ofi_rxm'

for profile in cxi opx psm3; do fake $profile $profile ''; done
fake verbs 'verbs;ofi_rxm' 'verbs;ofi_rxm' TEST_FAKE_OPTIONS=split-atomics
fake efa-direct,efa efa ''
like 'efa-direct loses, and says why' "$(<"$SCRATCH/dynamic")" '^passed over +efa .*no native tagged messages'
fake ucx,cxi ucx cxi OFISHIM_PROVIDER=gni,ucx,cxi
is 'a fallback is told once for the job' "$(grep -c '^ofishim: warning: .*falling back' "$SCRATCH/dynamic")" 1
fake tcp,psm3 tcp psm3 OFISHIM_PROVIDER=tcp,psm3

done_testing
