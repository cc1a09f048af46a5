# shellcheck shell=bash
# TAP for test/shell/*.t. A script sources this, makes its checks, and calls done_testing.
# SCRATCH is an empty folder that goes away with the script.
set -uo pipefail
: "${TEST_BUILD:?run this through make check}"

WITH_HOSTS=$TEST_SOURCE/test/harness/with-hosts
SCRATCH=$(mktemp -d)
trap 'rm -rf "$SCRATCH"' EXIT
# Open MPI's launchers race to make and remove a session folder that they share.
export OMPI_MCA_orte_tmpdir_base=$SCRATCH
tap_count=0

pass() { echo "ok $((++tap_count)) - $1"; }

# fail NAME [DETAIL...]
fail() {
    echo "not ok $((++tap_count)) - $1"
    printf '%s\n' "${@:2}" | tail -n 60 | sed 's/^/# /'
    return 1
}

# skip NAME REASON
skip() { echo "ok $((++tap_count)) - $1 # SKIP $2"; }

# skip_all REASON: ends the script, before its first check.
skip_all() {
    echo "1..0 # SKIP $1"
    exit 0
}

done_testing() { echo "1..$tap_count"; }

# run COMMAND...: leaves its exit status in STATUS, and both of its streams in OUTPUT.
run() {
    STATUS=0
    OUTPUT=$("$@" 2>&1 </dev/null) || STATUS=$?
}

# check NAME COMMAND...: COMMAND succeeds.
check() {
    run "${@:2}"
    if ((STATUS == 0)); then pass "$1"; else fail "$1" "$OUTPUT" "exit status $STATUS of: ${*:2}"; fi
}

# check_fails NAME PATTERN COMMAND...: COMMAND fails, not by a signal, and a line matches PATTERN.
check_fails() {
    run "${@:3}"
    if ((STATUS == 0 || STATUS > 128)); then
        fail "$1" "$OUTPUT" "exit status $STATUS of: ${*:3}"
    else
        like "$1" "$OUTPUT" "$2"
    fi
}

# check_output NAME PATTERN COMMAND...: COMMAND succeeds, and a line matches PATTERN.
check_output() {
    run "${@:3}"
    if ((STATUS != 0)); then
        fail "$1" "$OUTPUT" "exit status $STATUS of: ${*:3}"
    else
        like "$1" "$OUTPUT" "$2"
    fi
}

# is NAME GOT EXPECTED
is() {
    if [[ $2 == "$3" ]]; then pass "$1"; else fail "$1" "got:      $2" "expected: $3"; fi
}

# like NAME TEXT PATTERN, and unlike: patterns are extended regular expressions.
like() {
    if grep -qE -- "$3" <<<"$2"; then pass "$1"; else fail "$1" "$2" "no line matches: $3"; fi
}

unlike() {
    if grep -qE -- "$3" <<<"$2"; then fail "$1" "$2" "a line matches: $3"; else pass "$1"; fi
}

# can_link FLAG...: whether an empty program links with those flags. A script skips on this, and
# never on the failure of its own build.
can_link() {
    $TEST_CC -o "$SCRATCH/can_link" -xc - -xnone "$@" <<<'int main(void) { return 0; }' 2>/dev/null
}

# have_hosts NAME: whether $WITH_HOSTS works here. If not, NAME is reported as skipped.
have_hosts() {
    : "${hosts_obstacle=$("$WITH_HOSTS" --probe)}"
    [[ -z $hosts_obstacle ]] || { skip "$1" "$hosts_obstacle"; false; }
}

# have_mpi FAMILY NAME: whether openmpi or mpich was configured. If not, NAME is reported as skipped.
have_mpi() {
    [[ " $TEST_MPIS " == *" $1 "* ]] || { skip "$2" "built without $1"; false; }
}
