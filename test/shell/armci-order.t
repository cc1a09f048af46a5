#!/bin/bash
# Programs that were built on MPI-TS keep its order, and every wait lets the program's MPI move.
. test/takeover/jobs.sh
[[ $TEST_MPIS == *openmpi* ]] || skip_all 'built without Open MPI'
unset DROP_INS OFISHIM_STATS
job=$TEST_BUILD/test/dropin/armci/openmpi-comex
export OMPI_MCA_mpi_yield_when_idle=1

# The program's own ARMCI is the one that the drop-in hides on the search path.
for runtime in one_sided two_sided; do
    mkdir "$SCRATCH/$runtime"
    with_mpi openmpi -shared -s -D${runtime^^} -o "$SCRATCH/$runtime/libarmci.so.0" test/takeover/held_comex.c
done

# passes NAME FOLDER PLACES PROGRAM STEP
passes() {
    LD_LIBRARY_PATH=$SCRATCH/$2${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} \
        check_output "$1" '^finished$' launch openmpi "${@:3}"
}

# These mostly sleep, so they run beside the others.
aside() {
    (
        LD_LIBRARY_PATH=$SCRATCH/$1${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} launch openmpi 2 "$2" "$3" \
            >"$SCRATCH/$3" 2>&1
    ) &
}
OFISHIM_TIMEOUT=2 aside two_sided "$job" two_sided_slow_target
OFISHIM_TIMEOUT=1 aside two_sided "$job" lost_while_it_holds
aside two_sided "$job" two_sided_target_in_mpi
aside two_sided "$job-static" unknown_order

passes 'a swap of MPI-TS keeps its order' two_sided 3 "$job" two_sided_order
have_hosts 'between hosts' && passes 'between hosts too' two_sided host1:1,host2:1 "$job" two_sided_order
OFISHIM_PROGRESS=manual passes 'manual progress serves only inside ARMCI' two_sided 2 "$job" manual_order
OFISHIM_PROGRESS=manual passes 'a swap of a one-sided runtime holds nothing back' one_sided 2 "$job" one_sided_order
like 'and keeps its thread' "$OUTPUT" 'warning: ignoring manual progress'

make_comex late openmpi -DTWO_SIDED -DCLEARS_LATE
DROP_INS=$SCRATCH/nothing check_output 'a takeover of MPI-TS keeps its order' 'the last rank is number 2$' \
    launch openmpi 2 "$OFISHIM" run "$SCRATCH/late"
check_output 'and doctor names that runtime' 'ComEx ABI on MPI-TS' "$OFISHIM" doctor --program-only "$SCRATCH/late"

# Otherwise the receiver would fetch a long message by itself.
export OMPI_MCA_btl_vader_single_copy_mechanism=none OMPI_MCA_smsc=^cma,xpmem,knem
passes "gets, barriers, locks and armci_notify_wait move MPI's messages" two_sided 2 "$job" waits_move_messages
passes 'on any thread under MPI_THREAD_SERIALIZED' one_sided 2 "$job" serialized_thread_waits
passes 'but only on the main one under MPI_THREAD_FUNNELED' one_sided 2 "$job" funneled_thread_waits

wait
like 'a get waits for a slow target beyond the timeout' "$(<"$SCRATCH/two_sided_slow_target")" '^finished$'
like 'but not for a lost one' "$(<"$SCRATCH/lost_while_it_holds")" '^ofishim: .*peer 1 \(.*has not answered'
like 'what does not wait on MPI-TS ends while the target is in MPI' "$(<"$SCRATCH/two_sided_target_in_mpi")" '^finished$'
like 'a relinked program keeps the order for a bounded time' "$(<"$SCRATCH/unknown_order")" '^finished$'
done_testing
