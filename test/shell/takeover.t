#!/bin/bash
# `ofishim run` serves programs that hold ARMCI inside, however the job reaches them.
. test/takeover/jobs.sh
# shellcheck disable=SC2016 # Expanded by the script.
make_script script '"$@"' 'echo the script went on'

for mpi in "${MPIS[@]}"; do
    make_comex comex "$mpi" -pie
    serves "$mpi: ComEx inside a program" "$mpi" 3 "$SCRATCH/comex"
    make_armci_mpi armci-mpi "$mpi" -pie &&
        serves "$mpi: ARMCI-MPI inside a program, through a script" "$mpi" 2 "$SCRATCH/script" "$SCRATCH/armci-mpi"
    make_comex libga.so "$mpi" -shared
    serves "$mpi: ComEx inside a library that Python loads" "$mpi" 2 python3 -c \
        'import ctypes, sys; sys.exit(ctypes.CDLL(sys.argv[1]).run(0))' "$SCRATCH/libga.so"
done

for mpi in $TEST_GA_MPIS; do
    job=$TEST_BUILD/examples/$mpi/ga_tasks-armci-mpi
    check_output "$mpi: Debian's Global Arrays, which is not position-independent" '^ranks=2 .* wrong=0$' \
        launch "$mpi" 2 "$OFISHIM" run "$job" 120 20
    like 'runs on ofishim' "$OUTPUT" '^ +accumulate +shared +[1-9]'
    if [[ $mpi != openmpi ]] || ! have_hosts 'Global Arrays on two hosts'; then continue; fi
    check_output 'and on two hosts' '^ranks=3 .* wrong=0$' \
        launch openmpi host1:2,host2:1 "$OFISHIM" run "$SCRATCH/script" "$job" 120 20
    like 'too' "$OUTPUT" '^ +3 +2 +[a-z]'
done

mpi=${MPIS[-1]}
wrappers=(env A=1 nice)
! command -v taskset >/dev/null || wrappers+=(taskset -c "$(taskset -cp $$ | sed 's/.*: //')")
! numactl --localalloc true 2>/dev/null || wrappers+=(numactl --localalloc)
[[ ! -x /usr/bin/time ]] || wrappers+=(/usr/bin/time -o /dev/null)
serves "through ${wrappers[*]}" "$mpi" 2 "${wrappers[@]}" "$SCRATCH/comex"
serves "through Python's subprocess, which drops LD_PRELOAD" "$mpi" 1 python3 -c \
    'import os, subprocess, sys; del os.environ["LD_PRELOAD"]; sys.exit(subprocess.call(sys.argv[1:], close_fds=False))' \
    "$SCRATCH/comex"
check_output '--dropin does not leave it on its own ARMCI' '^ +put +(shared|batch) +1 ' \
    launch "$mpi" 1 "$OFISHIM" run --dropin "$mpi" "$SCRATCH/comex"

# shared NAME: a client, and its ARMCI in a library of that name.
shared() {
    with_mpi "$mpi" -shared -s -Wl,-soname,"$1" -o "$SCRATCH/$1" test/takeover/held_comex.c
    with_mpi "$mpi" -DCOMEX -o "$SCRATCH/client" test/takeover/client.c "$SCRATCH/$1" -Wl,-rpath,"$SCRATCH"
}
shared libga.so.1
serves 'ComEx inside a shared libga' "$mpi" 2 "$SCRATCH/client"
check_output 'doctor names that way' 'serves it by a takeover' "$OFISHIM" doctor --program-only "$SCRATCH/client"
shared libarmci.so.0
serves 'a shared libarmci behind a script' "$mpi" 2 "$SCRATCH/script" "$SCRATCH/client"

prefix="$SCRATCH/a prefix"
mkdir "$prefix" && cp -a "$TEST_BUILD"/{bin,lib} "$prefix"
OFISHIM=$prefix/bin/ofishim serves 'from a prefix with a space in it' "$mpi" 1 "$SCRATCH/script" "$SCRATCH/comex"

done_testing
