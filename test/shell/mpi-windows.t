#!/bin/bash
# MPI's one-sided calls under `ofishim run`.
. test/dropin/armci/launch.sh
OFISHIM=$TEST_BUILD/bin/ofishim
[[ -x $OFISHIM ]] || skip_all 'built without the tool'
read -ra cc <<<"$TEST_CC"
export OFISHIM_STATS=on DROP_INS=/nonexistent
ours='^ +put +[a-z]+ +[1-9]'

# holds NAME MPI PLACES SCENARIO...
holds() {
    run launch "$2" "$3" "$OFISHIM" run -- "$TEST_BUILD/test/dropin/mpi/$2" "${@:4}"
    for scenario in "${@:4}"; do like "$1: $scenario" "$OUTPUT" "^$scenario holds\$"; done
    is 'it ends cleanly' "$STATUS" 0
    like 'and the traffic was ours' "$OUTPUT" "$ours"
    unlike 'all of it' "$OUTPUT" 'left to MPI'
}

for mpi in "${MPIS[@]}"; do
    job=$TEST_BUILD/test/dropin/mpi/$mpi
    # MPICH spins, so it gets no more ranks than a small machine has cores.
    ranks=$([[ $mpi == openmpi ]] && echo 3 || echo 2)
    OMPI_MCA_mpi_yield_when_idle=1 holds "$mpi, one host" "$mpi" "$ranks" windows epochs datatypes operators misuse
    holds "$mpi, MPI_THREAD_MULTIPLE" "$mpi" 2 threads
    check_output "$mpi: doctor names the way" 'serves its one-sided MPI calls' \
        "$OFISHIM" doctor --program-only "$job"
    check_stops "$mpi: a fatal error gives its cause" \
        '^ofishim: MPI_Put on rank 0: .*4 bytes at offset 6 are outside' \
        launch "$mpi" 2 "$OFISHIM" run -- "$job" fatal
    check_output "$mpi: a window that we cannot serve goes to MPI" '^fallback holds' \
        launch "$mpi" 2 "$OFISHIM" run -- "$job" fallback
    is 'with one line that says why' "$(grep -c 'window is left to MPI: .*not all mapped' <<<"$OUTPUT")" 1

    wrapper=TEST_MPICC_$mpi
    for binding in mpi mpi_f08; do
        run "${!wrapper/mpicc/mpif90}" -DBINDING=$binding -DMODERN=$((${#binding} > 3)) \
            test/dropin/mpi/ring.F90 -o "$SCRATCH/ring"
        if ((STATUS != 0)) || [[ -n $TEST_SANITIZE ]]; then
            skip "$mpi: Fortran's $binding" 'there is no Fortran compiler for this MPI and build'
            continue
        fi
        check_output "$mpi: Fortran's $binding" "$ours" launch "$mpi" 2 "$OFISHIM" run -- "$SCRATCH/ring"
    done
done

if have_mpi openmpi 'the remaining cases'; then
    job=$TEST_BUILD/test/dropin/mpi/openmpi
    if have_hosts 'two hosts'; then
        OMPI_MCA_mpi_yield_when_idle=1 holds 'two hosts' openmpi host1:2,host2:1 windows epochs datatypes operators misuse
        holds 'two hosts, MPI_THREAD_MULTIPLE' openmpi host1,host2 threads
    fi

    OFISHIM_MPI=$' "Off"\r' check_output 'OFISHIM_MPI=off' '^windows holds' \
        launch openmpi 2 env OMPI_MCA_osc=sm,pt2pt "$OFISHIM" run -- "$job" windows
    unlike 'leaves windows to MPI' "$OUTPUT" 'ofishim'
    OFISHIM_MPI=maybe check_stops 'a bad value is named' 'OFISHIM_MPI is "maybe"' \
        launch openmpi 2 "$OFISHIM" run -- "$job" operators

    cat >"$SCRATCH/interpreter.c" <<'END'
#include <dlfcn.h>
int main(int argc, char **argv)
{
    int (*entry)(int, char **) = dlsym(dlopen(argv[1], RTLD_NOW | RTLD_LOCAL), "main");
    return entry(argc - 1, argv + 1);
}
END
    "${cc[@]}" "$SCRATCH/interpreter.c" -ldl -o "$SCRATCH/interpreter"
    check_output 'an MPI that is loaded privately is served' "$ours" \
        launch openmpi 2 "$OFISHIM" run -- "$SCRATCH/interpreter" "$job.so" windows

    cat >"$SCRATCH/profiler.c" <<'END'
#include <stdio.h>
int PMPI_Win_fence(int assertions, void *window);
int MPI_Win_fence(int assertions, void *window)
{
    puts("profiled");
    return PMPI_Win_fence(assertions, window);
}
END
    "${cc[@]}" -shared -fPIC "$SCRATCH/profiler.c" -o "$SCRATCH/profiler.so"
    # shellcheck disable=SC2016 # The inner shell expands these.
    check_output 'a profiler that comes after us sees the calls' '^profiled' launch openmpi 2 \
        "$OFISHIM" run -- sh -c 'LD_PRELOAD=$LD_PRELOAD:$0 exec "$@"' "$SCRATCH/profiler.so" "$job" windows
    like 'which are still served' "$OUTPUT" "$ours"
fi
done_testing
