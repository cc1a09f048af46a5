#!/bin/bash
# MPI_Alloc_mem under `ofishim run`.
. test/dropin/armci/launch.sh
OFISHIM=$TEST_BUILD/bin/ofishim
[[ -x $OFISHIM ]] || skip_all 'built without the tool'
export OFISHIM_STATS=on DROP_INS=/nonexistent

cat >"$SCRATCH/windowless.c" <<'END'
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
int main(void)
{
    void *block;
    MPI_Init(NULL, NULL);
    MPI_Alloc_mem(100, MPI_INFO_NULL, &block);
    puts(system("grep -q memfd:ofishim /proc/$PPID/maps") == 0 ? "shared" : "private");
    return MPI_Finalize();
}
END

for mpi in "${MPIS[@]}"; do
    OFISHIM_MPI=all check_output "$mpi: neighbours map its memory, unless a hint is the MPI's" '^alloc-mem holds' \
        launch "$mpi" 2 "$OFISHIM" run -- "$TEST_BUILD/test/dropin/mpi/$mpi" alloc-mem
    like 'which stays valid to the end' "$OUTPUT" '^it outlives MPI'

    wrapper=TEST_MPICC_$mpi
    "${!wrapper}" "$SCRATCH/windowless.c" -o "$SCRATCH/windowless"
    if [[ -z $TEST_SANITIZE ]]; then
        check_output "$mpi: a program that creates no window keeps the MPI's memory" '^private' \
            launch "$mpi" 1 "$OFISHIM" run -- "$SCRATCH/windowless"
    else
        skip "$mpi: a program that creates no window" 'it would lack the sanitizers'
    fi

    fortran=${!wrapper/mpicc/mpif90}
    for binding in mpi mpi_f08; do
        printf 'use %s\nend\n' $binding >"$SCRATCH/empty.f90"
        if [[ -n $TEST_SANITIZE ]] || ! "$fortran" -o "$SCRATCH/empty" "$SCRATCH/empty.f90" 2>/dev/null; then
            skip "$mpi: Fortran's $binding" 'there is no Fortran compiler for this MPI and build'
            continue
        fi
        check "$mpi: a program with Fortran's $binding builds" "$fortran" -DBINDING=$binding \
            -DMODERN=$((${#binding} > 3)) test/dropin/mpi/alloc_mem.F90 -o "$SCRATCH/program"
        check_output 'and its window is mapped' '^ +put +shared +[1-9]' \
            launch "$mpi" 2 "$OFISHIM" run -- "$SCRATCH/program"
    done
done
done_testing
