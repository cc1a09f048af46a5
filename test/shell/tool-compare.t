#!/bin/bash
# `ofishim compare` tells a job that gives its own answers on ofishim from one that does not.
. test/harness/tap.sh
OFISHIM=$TEST_BUILD/bin/ofishim
[[ -x $OFISHIM ]] || skip_all 'built without the tool'
cd "$SCRATCH" || exit

# It prints its first argument on its own runtime, and its second on ofishim, where it then says so.
cat >job <<'END'
#!/bin/sh
case $LD_PRELOAD in *ofishim*) shift && echo 'ofishim: rank 0: served' >&2 ;; esac
printf "$1\n"
END
chmod +x job

# gives NAME STATUS VERDICT OWN OURS [OPTION...]
gives() {
    run "$OFISHIM" compare --match '^E' "${@:6}" -- ./job "$4" "$5"
    is "$1" "$STATUS $(tail -n 1 <<<"$OUTPUT" | cut -d : -f 1)" "$2 $3"
}
gives 'equal numbers agree, whatever the spaces and other lines' 0 same 'E = -1.5\nt 3' 'E =  -1.50\r\nt 4'
like 'and both times are printed' "$(tr '\n' ' ' <<<"$OUTPUT")" 'runtime +[0-9.]+ s .*ofishim +[0-9.]+ s .*speed-up'
gives 'so do numbers within the tolerance' 0 same 'E -76.2400001' 'E -76.2400008'
gives 'but not beyond it' 1 different 'E 1 -76.240001' 'E 1 -76.240004'
like 'and the lines are shown' "$OUTPUT" '^ofishim: +E 1 -76.240004$'
gives 'unless it is raised' 0 same 'E 1.001' 'E 1.002' --tolerance 0.01
gives 'or is relative' 0 same 'E 1000' 'E 1001' --relative-tolerance 0.01
gives "Fortran's exponents are read" 0 same 'E 1.5D+02' 'E 150.0'
gives 'and count' 1 different 'E 1.5D+02' 'E 1.5D+03'
gives 'as do signs between columns' 1 different 'E 1.0-2.0' 'E 1.0 2.0'
gives 'a NaN agrees with nothing' 1 different 'E NaN' 'E NaN'
gives 'nor does an infinity with a number' 1 different 'E Infinity' 'E 5'
gives 'other words differ' 1 different 'E converged 1' 'E failed 1'
gives 'as does a missing line' 1 different 'E 1\nE 2' 'E 1'
gives 'a part of a line can be chosen' 0 same 'x 1.5 took 3' 'x 1.5 took 9' --only-matching --match 'x [0-9.]+'
gives 'but parentheses choose nothing' 1 different 'Total SCF 1' 'Total SCF 2' --match 'Total (SCF|DFT)'
gives 'and words alone prove nothing' 3 inconclusive 'E 1' 'E 2' --only-matching
gives "ofishim's own lines are left out" 0 same 'rank 0: 1' 'rank 0: 1' --match 'rank 0'
gives 'no matching line proves nothing' 3 inconclusive 'F 1' 'F 1'

run "$OFISHIM" compare --match . -- echo 1
is 'nor does a job that ofishim did not serve' "$STATUS" 3
run "$OFISHIM" compare --match '^1' -- sh -c 'echo 1; echo "ofishim: rank 0: served"'
is 'nor one that ofishim serves both times' "$STATUS $(grep -c 'on ofishim by itself' <<<"$OUTPUT")" '3 1'
run "$OFISHIM" compare --match . -- sh -c 'echo 1; exit 4'
is 'nor one that fails by itself' "$STATUS $(grep -c 'its own runtime, with status 4' <<<"$OUTPUT")" '3 1'
# shellcheck disable=SC2016 # The job's shell expands it.
check_fails 'a job that fails only on ofishim is named' '^failed: .* on ofishim, with status 1' \
    "$OFISHIM" compare --match . -- sh -c 'echo 1; test -z "$LD_PRELOAD"'

run "$OFISHIM" compare --json --match E -- ./job 'E "1" \033' 'E "2"'
is 'JSON has the verdict and the lines' "$(python3 -c '
import json, sys
report = json.load(sys.stdin)
print(report["verdict"], report["own"]["seconds"] > 0, report["differences"][0]["ofishim"])' <<<"$OUTPUT")" \
    'different True E "2"'

mkdir 'my data' && echo 'E 1' >'my data/a' && echo 'E 2' >b && echo 'E 3' >c
cat >reader <<'END'
#!/bin/sh
cat 'my data/a' "$1" - >>result && echo spoilt >"$1"
test -z "$LD_PRELOAD" || echo 'ofishim: rank 0: served'
END
chmod +x reader b # Some file systems give every file that bit.
reads=("$OFISHIM" compare --match E --input 'my data' --stdin c --output result)
check_output 'inputs are copied, and an output file is read' 'among 3 numbers in 3 lines' "${reads[@]}" -- reader b
is 'the originals are left alone' "$(cat b) $(echo result*)" 'E 2 result*'
reference=$(grep -o 'ofishim-compare\.[[:alnum:]]*' <<<"$OUTPUT" | head -n 1)
echo 'E 2.5' >b
check_fails 'a changed input differs from an earlier comparison' '^ofishim: +E 2.5$' \
    "${reads[@]}" --reference "$reference" -- reader b

if have_mpi openmpi 'a real job is served, and agrees'; then
    cat >ring.c <<'END'
#include <mpi.h>
#include <stdio.h>
int main(void)
{
    double *sum, term = 0.25;
    int rank;
    MPI_Win window;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Win_allocate(8, 8, MPI_INFO_NULL, MPI_COMM_WORLD, &sum, &window);
    *sum = 0;
    MPI_Win_fence(0, window);
    MPI_Accumulate(&term, 1, MPI_DOUBLE, 0, 0, 1, MPI_DOUBLE, MPI_SUM, window);
    MPI_Win_fence(0, window);
    if (rank == 0) printf("sum %f\n", *sum);
    MPI_Win_free(&window);
    return MPI_Finalize();
}
END
    # shellcheck disable=SC2154 # make check sets these.
    "$TEST_MPICC_openmpi" ring.c -o ring && real=("$OFISHIM" compare --match '^sum' -- "$TEST_MPIEXEC_openmpi"
        --mca pml ob1 --mca btl 'self,vader' --mca osc sm -n 2 ./ring)
    OFISHIM_MPI=all check_output 'a real job is served, and agrees' '^same: .* 1 number ' "${real[@]}"
    check_fails 'one whose windows the MPI keeps proves nothing' '^inconclusive: .*the MPI kept every window' "${real[@]}"
fi

refuses() {
    run "$OFISHIM" compare "${@:3}"
    is "$1" "$STATUS $(grep -cE -- "$2" <<<"$OUTPUT")" '2 1'
}
refuses 'a pattern is needed' '--match is required' -- true
refuses 'and must be one' 'is not a regular expression' --match '(' -- true
refuses 'a job is needed' 'needs a job' --match .
refuses 'which must exist' 'cannot run absent' --match . -- absent
refuses 'and so must its inputs' 'cannot read the input absent' --match . --input absent -- true
refuses 'which cannot hold the folder' 'name its files' --match . --input . -- true
refuses 'the job must not be on ofishim already' 'without .ofishim run' --match . -- mpirun ofishim run -- true
refuses 'a reference must be a comparison' 'missing or damaged' --match . --reference 'my data' -- true
done_testing
