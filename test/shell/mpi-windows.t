#!/bin/bash
# MPI's one-sided calls under `ofishim run`.
. test/dropin/armci/launch.sh
OFISHIM=$TEST_BUILD/bin/ofishim
[[ -x $OFISHIM ]] || skip_all 'built without the tool'
read -ra cc <<<"$TEST_CC"
# No window is left to the MPI for speed, so that each kind is tested on each MPI.
export OFISHIM_MPI=all OFISHIM_STATS=on DROP_INS=/nonexistent
ours='^ +put +[a-z]+ +[1-9]'
everyday=(windows memory epochs requests progress datatypes operators misuse slips read-only query duplication)
preload=$TEST_BUILD/lib/ofishim/libofishim-preload.so
profiler=$SCRATCH/profiler.so
"${cc[@]}" -D_GNU_SOURCE -fno-sanitize=all -shared -fPIC test/dropin/mpi/tool/profiler.c -ldl -o "$profiler"
"${cc[@]}" -fno-sanitize=all -shared -fPIC test/dropin/mpi/tool/turns.c -o "$SCRATCH/turns.so"
"${cc[@]}" -fno-sanitize=all -shared -fPIC test/dropin/mpi/tool/apart.c -o "$SCRATCH/apart.so"
"${cc[@]}" -fno-sanitize=all -shared -fPIC test/dropin/mpi/tool/apart.c -o "$SCRATCH/no-turns.so" -DNO_TURNS

# holds NAME MPI PLACES SCENARIO...
holds() {
    run launch "$2" "$3" "$OFISHIM" run -- "$TEST_BUILD/test/dropin/mpi/$2" "${@:4}"
    for scenario in "${@:4}"; do like "$1: $scenario" "$OUTPUT" "^$scenario holds\$"; done
    is 'it ends cleanly' "$STATUS" 0
    like 'and the traffic was ours' "$OUTPUT" "$ours"
    unlike 'all of it' "$OUTPUT" 'left to MPI'
}

# profiled NAME MPI PRELOAD: each rank's profiler sees each call once, and we serve it.
profiled() {
    check_output "$1" "$ours" launch "$2" 2 "$OFISHIM" run -- env LD_PRELOAD="$3" "$TEST_BUILD/test/dropin/mpi/$2" counted
    is 'which sees each call once' "$(grep -cx 'fence 2, put 1, get 1, lock 1, unlock 1' <<<"$OUTPUT")" 2
}

# prober NAME [FLAG...]
prober() { "${cc[@]}" -D_GNU_SOURCE -fno-sanitize=all -fPIC test/dropin/mpi/tool/prober.c -o "$SCRATCH/$1" -Wl,--no-as-needed "${@:2}" -ldl; }
# unchanged NAME COMMAND...: it says the same with ofishim as without.
unchanged() {
    run timeout 60 "${@:2}"
    local expected="0 $OUTPUT"
    run timeout 60 "$OFISHIM" run -- "${@:2}"
    is "$1" "$STATUS $OUTPUT" "$expected"
}
export OMPI_MCA_ess_singleton_isolated=1
prober serial -Wl,-z,now,-z,relro
prober serial.so -shared
prober libstand-in.so -shared -DSTAND_IN
prober solver.so -shared "$SCRATCH/libstand-in.so"
unchanged 'a program without MPI finds none of its functions' "$SCRATCH/serial"
unchanged 'nor does a module beside a stand-in' "$SCRATCH/serial" "$SCRATCH"/{solver,serial}.so

# The first module needs a library that has the name of the second.
mkdir "$SCRATCH"/{first,second}
prober first/libsame.so -shared
prober needy.so -shared -L"$SCRATCH/first" -lsame -Wl,-rpath,"$SCRATCH/first"
echo 'int MPI_Finalize(void); void probe(void) { MPI_Finalize(); }' >"$SCRATCH/caller.c"
caller=("${cc[@]}" -fno-sanitize=all -shared -fPIC "$SCRATCH/caller.c" "$SCRATCH/libstand-in.so")
"${caller[@]}" -Wl,-z,now -o "$SCRATCH/second/libsame.so"
"${caller[@]}" -Wl,-z,lazy -o "$SCRATCH/lazy.so"
unchanged 'two libraries of one name each keep their own' "$SCRATCH/serial" "$SCRATCH"/{needy,second/libsame}.so

# Open MPI opens and closes this library, and libfabric needs it again.
"${cc[@]}" -fno-sanitize=all -shared -fPIC "$SCRATCH/caller.c" "$SCRATCH/libstand-in.so" -o "$SCRATCH/libpsm2.so.2"
"${cc[@]}" -fno-sanitize=all -xc - -o "$SCRATCH/closer" -ldl <<'END'
#include <dlfcn.h>
#include <stdio.h>
int main(int argc, char **argv)
{
    dlclose(dlopen(argv[argc - 1], RTLD_NOW));
    puts(dlopen(argv[argc - 1], RTLD_NOW | RTLD_NOLOAD) ? "kept" : "closed");
}
END
IPATH_NO_BACKTRACE=1 check_output 'a PSM library stays loaded for libfabric' '^kept$' \
    "$OFISHIM" run -- "$SCRATCH/closer" "$SCRATCH/libpsm2.so.2"
unchanged 'unless it may have signal handlers to take away' "$SCRATCH/closer" "$SCRATCH/libpsm2.so.2"

cat >"$SCRATCH/interpreter.c" <<'END'
#include <dlfcn.h>
int main(int argc, char **argv)
{
    int (*entry)(int, char **) = dlsym(dlopen(argv[1], RTLD_NOW | RTLD_LOCAL), "main");
    const int status = entry(argc - 1, argv + 1);
    void *later = argc > 3 ? dlopen(argv[3], RTLD_NOW | RTLD_LOCAL) : 0;
    if (later) ((void (*)(void))dlsym(later, "probe"))();
    return status;
}
END
"${cc[@]}" "$SCRATCH/interpreter.c" -ldl -o "$SCRATCH/interpreter"

for mpi in "${MPIS[@]}"; do
    job=$TEST_BUILD/test/dropin/mpi/$mpi
    # MPICH spins, so it gets no more ranks than a small machine has cores.
    ranks=$([[ $mpi == openmpi ]] && echo 3 || echo 2)
    OMPI_MCA_mpi_yield_when_idle=1 holds "$mpi, one host" "$mpi" "$ranks" "${everyday[@]}"
    holds "$mpi, MPI_THREAD_MULTIPLE" "$mpi" 2 threads requests
    [[ $mpi != openmpi ]] || OMPI_MCA_mpi_yield_when_idle=1 holds "$mpi, idle contexts close" "$mpi" 4 subsets

    symbols=$(nm -D "$(ldd "$job" | awk '$1 ~ /^libmpi(ch)?[.]so/ { print $3 }')")
    has_hook=$([[ $mpi == openmpi || $symbols =~ ucp_worker_progress|MPIX_Async_start ]] && echo yes)
    if [[ $has_hook ]]; then
        check_output "$mpi: its own waits serve our peers" '^the MPI gave a turn' \
            launch "$mpi" 2 "$OFISHIM" run -- env LD_PRELOAD="$preload:$SCRATCH/turns.so" "$job" progress
        OFISHIM_MPI='' check_output "$mpi: so a window between hosts is ours" "$ours" \
            launch "$mpi" 2 "$OFISHIM" run -- env LD_PRELOAD="$preload:$SCRATCH/apart.so" "$job" counted
    else
        skip "$mpi: its own waits serve our peers" 'this MPI has no hook'
    fi

    kept='the MPI keeps the windows that it serves faster'
    OFISHIM_MPI='' OFISHIM_LOG=info check_output "$mpi: by default, a created window works" '^counted holds' \
        launch "$mpi" 2 "$OFISHIM" run -- "$job" counted counted
    unlike "and is the MPI's" "$OUTPUT" "$ours"
    is 'which is said once' "$(grep -c "$kept" <<<"$OUTPUT")" 1
    is 'by a job that opens no context' "$(grep -c '^ofishim' <<<"$OUTPUT")" 1
    OFISHIM_MPI='' holds "$mpi, by default, the MPI's windows beside ours" "$mpi" 2 windows duplication
    if [[ $mpi == openmpi ]]; then
        OFISHIM_MPI='' OMPI_MCA_osc=sm,pt2pt check_output 'an allocated window works where osc sm comes first' \
            '^allocated holds' launch "$mpi" 2 "$OFISHIM" run -- "$job" allocated
        unlike "and is the MPI's" "$OUTPUT" "$ours"
        OFISHIM_MPI='' OMPI_MCA_osc=sm,pt2pt holds 'unless it has one rank' "$mpi" 1 allocated
        OFISHIM_MPI='' OMPI_MCA_osc=sm,pt2pt holds 'or asks for an alignment' "$mpi" 2 memory
        OFISHIM_MPI='' OMPI_MCA_osc=sm holds 'the kinds that it cannot make are ours' "$mpi" 2 allocated counted
        OFISHIM_MPI='' OMPI_MCA_osc='^sm,ucx' holds 'but ours where it is ruled out' "$mpi" 2 allocated
    else
        turnless=("$OFISHIM" run -- env LD_PRELOAD="$preload:$SCRATCH/no-turns.so" "$job")
        OFISHIM_MPI='' check_output "$mpi: windows between hosts work if the MPI gives no turns" '^dynamic holds' \
            launch "$mpi" 2 "${turnless[@]}" counted padded dynamic
        unlike "and are the MPI's" "$OUTPUT" "$ours"
        OFISHIM_MPI='' check_output 'so they do if it gives turns to only one rank' '^padded holds' \
            launch "$mpi" 1 "${turnless[@]}" padded : \
            -n 1 "$OFISHIM" run -- env LD_PRELOAD="$preload:$SCRATCH/apart.so" "$job" padded
        unlike "and are the MPI's" "$OUTPUT" "$ours"
        cp "$SCRATCH/no-turns.so" "$SCRATCH/libcaf_mpich.so"
        OFISHIM_MPI='' check_output "but OpenCoarrays' are ours" "$ours" \
            launch "$mpi" 2 "$OFISHIM" run -- env LD_PRELOAD="$preload:$SCRATCH/libcaf_mpich.so" "$job" counted dynamic
        OFISHIM_MPI='' check_output 'with more ranks than cores, they agree on who serves a window' '^counted holds' \
            launch "$mpi" 2 taskset -c "$(taskset -pc $$ | grep -oE '[0-9]+$')" "$OFISHIM" run -- "$job" counted
    fi
    OFISHIM_MPI=$' "All"\r' holds "$mpi, OFISHIM_MPI=all as people type it" "$mpi" 2 counted
    check_output "$mpi: doctor names the way" 'serves its one-sided MPI calls' \
        "$OFISHIM" doctor --program-only "$job"
    check_stops "$mpi: a fatal error gives its cause" \
        '^ofishim: MPI_Put on rank 0: .*4 bytes at offset 6 are outside' \
        launch "$mpi" 2 "$OFISHIM" run -- "$job" fatal
    check_stops "$mpi: so does a write to read-only memory" '^ofishim: MPI_Win_fence on rank 0: .*read-only' \
        launch "$mpi" 2 "$OFISHIM" run -- "$job" fatal-write
    check_stops "$mpi: and so does a request that fails later" '^ofishim: MPI_Rget on rank 0: .*attached' \
        launch "$mpi" 2 "$OFISHIM" run -- "$job" fatal-request
    check_stops "$mpi: or an epoch of MPI_Win_start" '^ofishim: MPI_Win_(complete|free) on rank 0: .*attached' \
        launch "$mpi" 2 "$OFISHIM" run -- "$job" fatal-complete
    OMPI_MCA_osc=rdma OMPI_MCA_btl=self,tcp holds "$mpi, when it can make no window" "$mpi" 2 no-stand-ins
    check_output "$mpi: a window that we cannot serve goes to MPI" '^fallback holds' \
        launch "$mpi" 2 "$OFISHIM" run -- "$job" fallback
    is 'with one line that says why' "$(grep -c 'window is left to MPI: .*not all mapped' <<<"$OUTPUT")" 1

    wrapper=TEST_MPICC_$mpi
    libraries=$("${!wrapper}" -show | grep -oE -- ' -(L|l|Wl,)[^ ]+')
    # shellcheck disable=SC2086
    prober parallel $libraries && prober parallel.so -shared $libraries && prober shown -DSHOWS_FILES $libraries
    unchanged "$mpi: a program finds only the functions that its MPI has" "$SCRATCH/parallel"
    unchanged "$mpi: a stand-in and the MPI each keep their callers" "$SCRATCH/serial" "$SCRATCH"/{solver,serial,parallel}.so
    DEEP=1 OFISHIM_MPI=off unchanged "$mpi: so does a module that is bound deeply" "$SCRATCH/parallel" "$SCRATCH/lazy.so"
    # Open MPI 4 itself enters the global scope when it starts.
    if [[ $mpi != openmpi ]]; then
        run timeout 60 "$OFISHIM" run -- "$SCRATCH/interpreter" "$job.so" counted "$SCRATCH/solver.so"
        is "$mpi: so does a stand-in that is loaded after a window is made" "$(grep -c '^the stand-in' <<<"$OUTPUT")" 2
    fi
    OFISHIM_MPI=off unchanged "$mpi: with OFISHIM_MPI=off, each function is the MPI's own" "$SCRATCH/shown"

    profiled "$mpi: a profiler after us" "$mpi" "$preload:$profiler"
    profiled "$mpi: a profiler before us" "$mpi" "$profiler:$preload"

    OFISHIM_TIMEOUT=0.6 OMPI_MCA_mpi_yield_when_idle=1 check_stops \
        "$mpi: a lost rank fails new windows and loses its lock; a late one does not" '^all got their errors' \
        launch "$mpi" "$ranks" "$OFISHIM" run -- "$job" threads lost
    OFISHIM_MPI='' OFISHIM_TIMEOUT=0.6 check_stops "$mpi: so it does in the vote on who serves a window" \
        '^the vote has failed' launch "$mpi" 2 "$OFISHIM" run -- "$job" threads lost-vote
    OFISHIM_TIMEOUT=0.1 check_stops "$mpi: a job with a rank that is not served stops" \
        '^ofishim: MPI_Win_create on rank 1: only some ranks run on ofishim' \
        launch "$mpi" 1 "$job" counted : -n 1 "$OFISHIM" run -- "$job" counted

    OFISHIM_STATS=$SCRATCH/$mpi.json OMPI_MCA_mpi_yield_when_idle=1 run launch "$mpi" 1 "$OFISHIM" run -- "$job" spawn
    if [[ $OUTPUT == *'Error in spawn call'* ]] && run launch "$mpi" 1 "$job" spawn &&
        [[ $OUTPUT == *'Error in spawn call'* ]]; then
        skip "$mpi: spawned workers" 'this MPI cannot spawn'
    else
        like "$mpi: spawned workers are served, and end when they are done" "$OUTPUT" '^spawn holds'
        is 'and their jobs end cleanly' "$STATUS" 0
        check_output 'and the traffic was ours' '"put"' cat "$SCRATCH/$mpi".spawn-*-2.*.json
        check 'their statistics leave their parent its own' test -s "$SCRATCH/$mpi.0.json"
        OFISHIM_MPI='' OMPI_MCA_osc=pt2pt OMPI_MCA_mpi_yield_when_idle=1 check_output 'by default, their windows work' \
            '^spawn holds' launch "$mpi" 1 "$OFISHIM" run -- "$job" spawn
        unlike 'and open no context on one host' "$OUTPUT" '^ofishim'
        if [[ $has_hook ]]; then
            OMPI_MCA_mpi_yield_when_idle=1 check_output "the MPI's waits serve a window that spans jobs" '^the MPI gave a turn' \
                launch "$mpi" 1 "$OFISHIM" run -- env LD_PRELOAD="$preload:$SCRATCH/turns.so" "$job" spawn
        else
            skip "the MPI's waits serve a window that spans jobs" 'this MPI has no hook'
        fi
    fi

    for binding in mpi mpi_f08; do
        fortran=${!wrapper/mpicc/mpif90}
        printf 'use %s\nend\n' $binding >"$SCRATCH/empty.f90"
        if [[ -n $TEST_SANITIZE ]] || ! "$fortran" -o "$SCRATCH/empty" "$SCRATCH/empty.f90" 2>/dev/null; then
            skip "$mpi: Fortran's $binding" 'there is no Fortran compiler for this MPI and build'
            continue
        fi
        check "$mpi: a program with Fortran's $binding builds" "$fortran" -DBINDING=$binding \
            -DMODERN=$((${#binding} > 3)) test/dropin/mpi/ring.F90 -Wl,--no-as-needed "$profiler" -o "$SCRATCH/ring"
        check_output "$mpi: Fortran's $binding" "$ours" launch "$mpi" 2 "$OFISHIM" run -- "$SCRATCH/ring"
        like 'behind a profiler that is linked in' "$OUTPUT" '^fence 2,'
        [[ $mpi != openmpi ]] || OMPI_MCA_osc=rdma OMPI_MCA_btl=self,tcp check_output 'and when the MPI can make no window' \
            "$ours" launch "$mpi" 2 "$OFISHIM" run -- "$SCRATCH/ring"
    done
done

if have_mpi openmpi 'the remaining cases'; then
    job=$TEST_BUILD/test/dropin/mpi/openmpi
    if have_hosts 'two hosts'; then
        OMPI_MCA_mpi_yield_when_idle=1 holds 'two hosts' openmpi host1:2,host2:1 "${everyday[@]}"
        holds 'two hosts, MPI_THREAD_MULTIPLE' openmpi host1,host2 threads requests
    fi

    OFISHIM_MPI=$' "Off"\r' check_output 'OFISHIM_MPI=off' '^windows holds' \
        launch openmpi 2 env OMPI_MCA_osc=sm,pt2pt "$OFISHIM" run -- "$job" windows
    unlike 'leaves windows to MPI' "$OUTPUT" 'ofishim'
    OFISHIM_MPI=on check_stops 'ranks that differ in OFISHIM_MPI stop' 'only some ranks run on ofishim' \
        launch openmpi 1 "$OFISHIM" run -- "$job" counted : -n 1 env OFISHIM_MPI=off "$OFISHIM" run -- "$job" counted
    OFISHIM_MPI=maybe check_stops 'a bad value is named' 'OFISHIM_MPI is "maybe"' \
        launch openmpi 2 "$OFISHIM" run -- "$job" operators

    check_output 'an MPI that is loaded privately is served' "$ours" \
        launch openmpi 2 "$OFISHIM" run -- "$SCRATCH/interpreter" "$job.so" windows

    wrapper=TEST_MPICC_openmpi
    for runtime in -lcaf_openmpi -l:libcaf_openmpi.a; do
        run "${!wrapper/mpicc/mpif90}" -fcoarray=lib -s test/dropin/mpi/convert.f90 \
            -L"/usr/lib/$("${cc[@]}" -print-multiarch)/open-coarrays/openmpi/lib" $runtime -o "$SCRATCH/convert"
        if [[ $OUTPUT == *"cannot find $runtime"* || $STATUS == 127 || -n $TEST_SANITIZE ]]; then
            skip "OpenCoarrays, $runtime" 'there is no OpenCoarrays for this MPI and build'
            continue
        fi
        is "OpenCoarrays, $runtime: the program builds" "$STATUS" 0
        OFISHIM_SHARED_MEMORY=off check_output "OpenCoarrays, $runtime: a get is complete when it returns" "$ours" \
            launch openmpi 2 "$OFISHIM" run -- "$SCRATCH/convert"
    done
fi
done_testing
