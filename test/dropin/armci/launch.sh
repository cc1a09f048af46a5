# shellcheck shell=bash
# Starts MPI jobs for the tests of the Global Arrays drop-ins.
. test/harness/tap.sh

# shellcheck disable=SC2034
read -r -a MPIS <<<"$TEST_MPIS"
((${#MPIS[@]} > 0)) || skip_all 'built without MPI'
[[ $TEST_SANITIZE != *thread* ]] || skip_all 'the MPIs are not built for ThreadSanitizer'
# The MPIs leak.
export ASAN_OPTIONS=${ASAN_OPTIONS:+$ASAN_OPTIONS:}detect_leaks=0
# The drop-ins sleep while they wait, and yielding to a busy machine only delays them.
export OMPI_MCA_mpi_yield_when_idle=0
export OMPI_MCA_odls_base_sigkill_timeout=0 UCX_TLS=self,sm

# Unless a test unsets these, Open MPI does not load libfabric itself.
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader,tcp OMPI_MCA_mtl=^ofi,psm2,psm

# launch MPI PLACES PROGRAM [ARGUMENT...]
# PLACES is a number of ranks on this host, or Open MPI's list of test hosts, as in host1:2,host2:1.
# The job finds the drop-ins of $DROP_INS, or else of its own MPI, and has a minute.
launch() {
    local mpiexec=TEST_MPIEXEC_$1
    local folder=${DROP_INS-$TEST_BUILD/lib/ofishim/$1}
    local program=(env "LD_LIBRARY_PATH=$folder${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" "${@:3}")
    if [[ $2 == host* ]]; then
        timeout 60 "$WITH_HOSTS" 2 "${!mpiexec}" --host "$2" "${program[@]}"
    else
        OMPI_MCA_orte_tmpdir_base=$(mktemp -d -p "$SCRATCH") OMPI_MCA_btl_tcp_if_include=lo \
            timeout 60 "${!mpiexec}" -n "$2" "${program[@]}"
    fi
}

# check_stops NAME PATTERN COMMAND...: COMMAND fails in time, and a line matches PATTERN.
check_stops() {
    run "${@:3}"
    if ((STATUS == 0 || STATUS == 124)); then
        fail "$1" "$OUTPUT" "exit status $STATUS of: ${*:3}"
    else
        like "$1" "$OUTPUT" "$2"
    fi
}
