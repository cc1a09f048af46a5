#!/bin/bash
# The distribution's Global Arrays gets right answers on ofishim.
. test/dropin/armci/launch.sh
[[ -n $TEST_GA_MPIS ]] || skip_all 'Global Arrays is not installed'

# is_right MPI PLACES RANKS PROGRAM
is_right() {
    check_output "$1: $4 on $2" "^ranks=$3 .* wrong=0\$" \
        launch "$1" "$2" "$TEST_BUILD/examples/$1/$4" 120 20
}

for mpi in $TEST_GA_MPIS; do
    for job in ga_tasks ga_tasks-static; do
        if [[ $mpi != openmpi ]]; then
            is_right "$mpi" 3 3 $job
            continue
        fi
        for ranks in 1 2 3 4; do is_right openmpi $ranks $ranks $job; done
        have_hosts "$job on two hosts" || continue
        is_right openmpi host1:1,host2:1 2 $job
        is_right openmpi host1:2,host2:1 3 $job
        is_right openmpi host1:2,host2:2 4 $job
    done
done

mpi=${TEST_GA_MPIS%% *}
job=$TEST_BUILD/examples/$mpi/ga_tasks
check_stops 'the job refuses a bad size' '^usage' launch "$mpi" 1 "$job" 100 33

mpiexec=TEST_MPIEXEC_$mpi
check_output 'the demo runs through shared memory' '^shared memory +[a-z][a-z;_]+ +[0-9.]+ s .* right$' \
    timeout 60 examples/demo "${!mpiexec}" "$job" "$job-armci-mpi" 120 20
like 'and on loopback' "$OUTPUT" '^provider, on loopback +[a-z][a-z;_]+ +[0-9.]+ s .* right$'
unlike 'and names the provider' "$OUTPUT" unknown
done_testing
