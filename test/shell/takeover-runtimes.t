#!/bin/bash
# What a takeover keeps of the program's own runtime: MPI-PR's progress ranks, and the older ARMCI.
. test/takeover/jobs.sh
mpi=${MPIS[-1]}

# make_workers NAME MPI ARGUMENT...
make_workers() { with_mpi "$2" -o "$SCRATCH/$1" test/takeover/{workers,held_comex}.c "${@:3}"; }

# computing NAME RANKS PLACES PROGRAM [ARGUMENT]
computing() {
    check_output "$1" "^computing: $2\$" launch "$mpi" "$3" "$OFISHIM" run "$SCRATCH/$4" "${@:5}"
}

make_workers mpi-pr "$mpi" -DPROGRESS_RANKS
computing 'without the variable, every rank of MPI-PR computes' '0 1' 2 mpi-pr
export GA_NUM_PROGRESS_RANKS_PER_NODE=" '2' "
computing 'with it, the last rank of each block stays out' '0 2' 4 mpi-pr
GA_NUM_PROGRESS_RANKS_PER_NODE='+2.0' GA_PROGRESS_RANKS_DISTRIBUTION_CYCLIC=Y computing 'or, if cyclic, the last ranks' '0 1' 4 mpi-pr comm
like 'which return from ARMCI_Init_mpi_comm with 0' "$OUTPUT" '^handed back: 2 3$'
check_stops 'too few ranks are an error, as on MPI-PR' 'at least 4, but has 1; unset it' \
    launch "$mpi" 1 "$OFISHIM" run "$SCRATCH/mpi-pr"
GA_NUM_PROGRESS_RANKS_PER_NODE=two check_stops 'so is a word' "PER_NODE is 'two', but must be" \
    launch "$mpi" 1 "$OFISHIM" run "$SCRATCH/mpi-pr"
make_workers mpi-ts "$mpi" -DPROGRESS_RANKS -DTWO_SIDED
computing 'another runtime does not read the variable' '0 1' 2 mpi-ts
unset GA_NUM_PROGRESS_RANKS_PER_NODE

if have_mpi openmpi 'progress ranks on two hosts' && have_hosts 'progress ranks on two hosts'; then
    make_workers mpi-pr openmpi -DPROGRESS_RANKS
    # shellcheck disable=SC2016 # Expanded by the script.
    make_script first-host '[ "$OMPI_COMM_WORLD_RANK" -gt 1 ] || export GA_NUM_PROGRESS_RANKS_PER_NODE=1' 'exec "$@"'
    mpi=openmpi computing 'a host that the variable did not reach gives one rank too' '0 2' \
        host1:2,host2:2 first-host "$SCRATCH/mpi-pr"
fi

make_comex older "$mpi" -DTRAIT=armci_init_clusinfo -DOLDER
serves "Global Arrays' older ARMCI is taken over" "$mpi" 2 "$SCRATCH/older"
like 'and counts the ranks before it is started' "$OUTPUT" '^2 ranks before ARMCI_Init$'
check_stops "its assertions stop the job" 'client.c:7: in run, this does not hold: 1 < 0' \
    launch "$mpi" 1 "$OFISHIM" run "$SCRATCH/older" assert
make_comex alone "$mpi" -DTRAIT=armci_init_clusinfo
cure='build its Global Arrays again, from a current release, with MPI'
run "$OFISHIM" run "$SCRATCH/alone"
stopped 'one that was built without MPI is refused' "$cure"
check_fails 'with the cure that doctor gives' "$cure" "$OFISHIM" doctor --program-only "$SCRATCH/alone"
done_testing
