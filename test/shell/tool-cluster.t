#!/bin/bash
# `mpirun ofishim doctor` on test hosts, of which one has a slow link and one an odd libfabric.
# shellcheck disable=SC2016,SC2154 # The inner shell expands these, and the variables are make's.
. test/dropin/armci/launch.sh
OFISHIM=$TEST_BUILD/bin/ofishim
[[ -x $OFISHIM && $TEST_MPIS == *openmpi* ]] || skip_all 'built without the tool or without Open MPI'
have_hosts 'a cluster' || { done_testing && exit; }
export OFISHIM MPIEXEC=$TEST_MPIEXEC_openmpi OMPI_MCA_mpi_yield_when_idle=1

check_output 'a sound cluster passes' '^  ok +2 of the 2 one-way links' \
    launch openmpi host1:2,host2:1 "$OFISHIM" doctor

# A copy in another place is the odd one that every machine has.
cp "$("$OFISHIM" info --json | sed -n 's/.*"path": "\(.*\)",/\1/p')" "$SCRATCH/odd.so"
run timeout 100 "$WITH_HOSTS" 4 sh -c '
    tc qdisc add dev port3 root tbf rate 20mbit burst 32k latency 1s &&
        ip netns exec host3 tc qdisc add dev eth0 root tbf rate 20mbit burst 32k latency 1s
    "$MPIEXEC" --host host1,host3,host4 -n 3 "$OFISHIM" doctor --json --strict \
        : --host host2 -n 1 env OFISHIM_LIBRARY="$0" "$OFISHIM" doctor --json --strict' "$SCRATCH/odd.so"
is 'with --strict, warnings give a status' "$STATUS" 3
like 'the slow link is named' "$OUTPUT" '"host3 has a slow link'
like 'and the odd libfabric' "$OUTPUT" '"libfabric differs on host2'
check 'in JSON' python3 -m json.tool <(sed -n '/^{/,/^}/p' <<<"$OUTPUT")

check_output 'a job that its launcher split is warned of' \
    '^ofishim: warning: Slurm launched 4 processes, but MPI has made separate jobs of 1 rank' \
    env SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=0 SLURM_LOCALID=0 OMPI_MCA_ess_singleton_isolated=1 \
    "$OFISHIM" run -- "$TEST_BUILD/test/tool/troubled-openmpi" unbalanced

# shellcheck source=/dev/null
. "$TEST_BUILD/share/bash-completion/completions/ofishim"
# completes WORD...
completes() {
    # shellcheck disable=SC2034
    local COMP_WORDS=(ofishim "$@") COMP_CWORD=$# COMPREPLY=()
    _ofishim "$OFISHIM"
    echo "${COMPREPLY[*]}"
}
is 'the shell completes commands' "$(completes r)" 'run report'
is 'and their options' "$(completes doctor --p)" '--program-only --partners'
done_testing
