#!/bin/bash
# `ofishim run` reaches all that its command starts: through each function of libc, and through a
# launcher to other hosts. test/tool/slurm.t and test/nwchem/driver.t have Slurm and Open MPI 5.
# shellcheck disable=SC2016 # Expanded by the programs.
. test/takeover/jobs.sh
PRELOAD=$DROPINS/libofishim-preload.so

with_mpi none -fno-sanitize=all -o "$SCRATCH/starter" test/tool/starter.c
for way in execl:inherited execlp:inherited execle:given fexecve:given execveat:given \
    system:inherited popen:inherited; do
    run "$OFISHIM" run "$SCRATCH/starter" "${way%:*}" /bin/sh 'echo "$MARK $LD_PRELOAD"; exit 3'
    is "${way%:*} keeps the preloaded library" "$STATUS $OUTPUT" "3 ${way#*:} $PRELOAD"
    OFISHIM_FOLLOW_EXEC=off run "$OFISHIM" run "$SCRATCH/starter" "${way%:*}" /bin/sh 'echo "$MARK $LD_PRELOAD"; exit 3'
    is 'unless OFISHIM_FOLLOW_EXEC is off' "$STATUS $OUTPUT" "3 ${way#*:} "
done
if [[ -z $TEST_SANITIZE ]] && can_link -static; then
    $TEST_CC -static -o "$SCRATCH/whole" test/takeover/shapes.c -DMPI test/takeover/stand_in.c
    for way in execl execlp fexecve execveat; do
        PATH=$SCRATCH:$PATH run "$OFISHIM" run "$SCRATCH/starter" $way "$SCRATCH/whole" ''
        stopped "$way refuses a program that is out of reach" 'linked statically as a whole'
    done
else
    skip 'a program that is out of reach' 'it cannot be linked here'
fi

if with_mpi none -fsanitize=address -o "$SCRATCH/checked" -xc - -xnone <<<'int main(void) {}' 2>/dev/null; then
    check 'a program under AddressSanitizer bears it in an empty environment' \
        "$OFISHIM" run env -i ASAN_OPTIONS=detect_leaks=0 "$SCRATCH/checked"
else
    skip 'a program under AddressSanitizer' 'this compiler lacks it'
fi

cp /bin/true "$SCRATCH/mpirun_rsh"
check_output 'a launcher that cannot be served is told of' '^ofishim: warning: the ranks that mpirun_rsh starts' \
    "$OFISHIM" run sh -c "$SCRATCH/mpirun_rsh"

have_hosts 'launchers' || { done_testing && exit; }
agent=$TEST_BUILD/test/tool/remote_shell
# on_hosts COMMAND...: ranks go only to the other hosts, through a shell that passes nothing on.
on_hosts() {
    timeout 60 "$WITH_HOSTS" 2 env OMPI_MCA_plm_rsh_agent="$agent" HYDRA_LAUNCHER_EXEC="$agent" "$@"
}
make_script show 'echo "rank <$OFISHIM_PROVIDER> <$OFISHIM_LOG> <${LD_PRELOAD##*/}> <$*>"'
served='<libofishim-preload.so>'
ranks() { grep '^rank <' <<<"$OUTPUT" | sort; }

if have_mpi openmpi 'Open MPI'; then
    mpirun=("${TEST_MPIEXEC_openmpi:?}" --host 'host1,host2')
    make_comex comex openmpi
    make_script driver 'export OFISHIM_STATS=on' 'exec env -u LD_PRELOAD "$@"'
    check_output 'Open MPI: a driver calls mpirun' 'the last rank is number 2$' \
        on_hosts env -u OFISHIM_STATS "$OFISHIM" run "$SCRATCH/driver" "${mpirun[@]}" "$SCRATCH/comex"
    like 'and ofishim carries the job, with the settings of the driver' "$OUTPUT" '^ +2 +2 +[a-z]'

    provider='tcp;ofi_rxm, "$x"'
    OFISHIM_LOG=warn run on_hosts OMPI_MCA_mca_base_env_list=HOME "$OFISHIM" run --provider "$provider" -- \
        "${mpirun[@]}" -n 1 "$SCRATCH/show" a 'b c' : -n 1 --path "$SCRATCH" show
    is 'every program of the line is served' "$(ranks)" \
        "rank <$provider> <warn> $served <>"$'\n'"rank <$provider> <warn> $served <a b c>"

    make_script theirs 'exec "$@" by their agent'
    OFISHIM_LOG=warn run on_hosts OMPI_MCA_orte_fork_agent="$SCRATCH/theirs" "$OFISHIM" run -- \
        "${mpirun[@]}" -n 1 -x OFISHIM_LOG=error -x LD_PRELOAD=libdl.so.2 "$SCRATCH/show"
    is "the user's own agent and -x stay" "$(ranks)" "rank <> <error> $served <by their agent>"
    mkdir -p "$SCRATCH/home/.openmpi"
    echo "orte_fork_agent = $SCRATCH/theirs" >"$SCRATCH/home/.openmpi/mca-params.conf"
    cp -L "$TEST_MPIEXEC_openmpi" "$SCRATCH/mpirun"
    OFISHIM_LOG=warn run on_hosts HOME="$SCRATCH/home" OMPI_MCA_mca_base_env_list=OFISHIM_LOG=error "$OFISHIM" run -- \
        "$SCRATCH/mpirun" --host host1 "$SCRATCH/show"
    is "so do a file's agent and mca_base_env_list, with a copy of mpirun" "$(ranks)" \
        "rank <> <error> $served <by their agent>"
    run on_hosts OMPI_MCA_mca_base_param_files="$SCRATCH/home/.openmpi/mca-params.conf" "$OFISHIM" run -- \
        "${mpirun[@]}" -n 1 "$SCRATCH/show"
    like 'and the agent of a file that a variable names' "$(ranks)" '<by their agent>$'
    check_output 'the count of progress ranks reaches another host' '^2$' on_hosts GA_NUM_PROGRESS_RANKS_PER_NODE=2 \
        "$OFISHIM" run -- "${mpirun[@]}" -n 1 printenv GA_NUM_PROGRESS_RANKS_PER_NODE

    with_mpi none -fno-sanitize=all -shared -o "$SCRATCH/profiler.so" -xc - -xnone \
        <<<'extern int ompi_mpi_comm_world; int *world = &ompi_mpi_comm_world;'
    check_output 'a profiler that needs the MPI is loaded only into the program' 'the last rank is number 2$' \
        on_hosts "$OFISHIM" run -- "${mpirun[@]}" -x LD_PRELOAD="$SCRATCH/profiler.so" "$SCRATCH/comex"
    with_mpi none -o "$SCRATCH/linked" -xc - -xnone -L"$TEST_BUILD/lib" -Wl,--no-as-needed,-rpath,"$TEST_BUILD/lib" -lofishim \
        <<<'char *getenv(const char *); int puts(const char *); int main(void) { puts(getenv("LD_PRELOAD")); }'
    run on_hosts "$OFISHIM" run --provider sockets -- "$TEST_MPIEXEC_openmpi" --host localhost,host1 "$SCRATCH/linked"
    is "ranks on mpirun's own host get what the others get" "$(grep -cx "$PRELOAD" <<<"$OUTPUT")" 2
    check_output '--dropin is passed on' "^$DROPINS/libfabric" \
        on_hosts "$OFISHIM" run --dropin libfabric "${mpirun[@]}" -n 1 printenv LD_LIBRARY_PATH
    check_output 'an agent on the command line is told of' '^ofishim: warning: .*names an agent' \
        "$OFISHIM" run "$TEST_MPIEXEC_openmpi" --mca orte_fork_agent nice --version

    if [[ " $TEST_GA_MPIS " == *' openmpi '* ]]; then
        check_output 'ofishim compare reaches the hosts too' '\bsame\b' \
            on_hosts env -C "$SCRATCH" OMPI_MCA_osc=pt2pt "$OFISHIM" compare --only-matching --match 'wrong=[0-9]+' -- \
            "${mpirun[@]}" "$TEST_BUILD/examples/openmpi/ga_tasks-armci-mpi" 40 20
    else
        skip 'ofishim compare' "Debian's Global Arrays is not installed"
    fi
fi

if have_mpi mpich 'Hydra'; then
    hydra() { OFISHIM_LOG=warn run on_hosts "$OFISHIM" run -- "${TEST_MPIEXEC_mpich:?}" -hosts host1,host2 "$@"; }
    for options in '' -genvnone '-genvlist HOME' '-genv LD_PRELOAD libdl.so.2' '-genv LD_PRELOAD=libdl.so.2'; do
        # shellcheck disable=SC2086 # A list of words.
        hydra $options -n 1 "$SCRATCH/show" -envnone
        is "Hydra ${options:-by default}" "$(ranks)" "rank <> <warn> $served <-envnone>"
    done
    hydra -n 1 -envnone "$SCRATCH/show" a : -n 1 -envlist HOME "$SCRATCH/show" b
    is 'with a choice for each program' "$(ranks)" "rank <> <warn> $served <a>"$'\n'"rank <> <warn> $served <b>"
    hydra -n 1 -envnone -wdir "$SCRATCH" ./show -envlist x
    is 'and with another working folder' "$(ranks)" "rank <> <warn> $served <-envlist x>"
    echo "-n 1 -envnone /bin/true" >"$SCRATCH/config"
    hydra -configfile "$SCRATCH/config"
    like 'a choice in a file is told of' "$OUTPUT" '^ofishim: warning: .*config chooses their environment'
fi
done_testing
