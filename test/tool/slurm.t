#!/bin/bash
# doctor and a job under a Slurm whose nodes are the test hosts.
if [[ -z ${HOSTS_SH:-} ]]; then
    if ! PATH=$PATH:/usr/sbin command -v slurmctld munged >/dev/null || ((EUID != 0)); then
        echo "1..0 # SKIP it needs root, and Debian's slurm-wlm"
        exit
    fi
    exec test/harness/with-hosts 2 "$0"
fi
. test/dropin/armci/launch.sh
OFISHIM=$TEST_BUILD/bin/ofishim
export SLURM_CONF=$SCRATCH/slurm.conf PATH=$PATH:/usr/sbin
chmod 755 "$SCRATCH"
mkdir /run/munge
head -c 64 /dev/urandom >"$SCRATCH/key" && chmod 600 "$SCRATCH/key"
munged --force --key-file "$SCRATCH/key" --log-file "$SCRATCH/munge.log" --seed-file "$SCRATCH/seed"
cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=$(uname -n)(10.77.0.254)
SlurmUser=root
StateSaveLocation=$SCRATCH
SlurmdSpoolDir=$SCRATCH/spool-%n
TmpFS=$SCRATCH/spool-%n
SlurmdPidFile=$SCRATCH/%n.pid
SlurmdLogFile=$SCRATCH/%n.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
NodeName=host[1-2] State=UNKNOWN
PartitionName=all Nodes=ALL Default=YES State=UP
END
# This one starts without a control group of its own, and nothing here uses it.
echo CgroupPlugin=cgroup/v1 >"$SCRATCH/cgroup.conf"
mkdir "$SCRATCH"/spool-host{1,2}
slurmctld
for host in host1 host2; do "$HOSTS_SH" $host slurmd; done
srun=(timeout -k 1 20 srun --nodes=2 --ntasks=2 --kill-on-bad-exit)

check_output 'srun ofishim doctor checks both hosts' '^  ok +2 of the 2 one-way links' \
    "${srun[@]}" --mpi=pmix "$OFISHIM" doctor
check_output 'Open MPI runs with --mpi=pmix' '^rank 1 of 2' \
    "${srun[@]}" --mpi=pmix "$OFISHIM" run -- "$TEST_BUILD/test/tool/troubled-openmpi" unbalanced

# ofishim run before srun, however the job chooses what to export.
job=("$TEST_BUILD/test/tool/troubled-openmpi" unbalanced)
OFISHIM_STATS=on check_output 'a script under ofishim run calls srun' '^ +2 +2 +[a-z]' \
    "$OFISHIM" run --dropin openmpi sh -c '"$@"' sh "${srun[@]}" --mpi=pmix "${job[@]}"
# shellcheck disable=SC2016 # Expanded by the tasks.
show=(/bin/sh -c 'echo "<$OFISHIM_LOG> <$LD_PRELOAD> <$*>"' sh --export x)
export OFISHIM_LOG=warn
for option in --export=NONE '--export HOME' --export=ALL,LD_PRELOAD=libm.so.6 --export=LD_PRELOAD=libm.so.6,HOME; do
    # shellcheck disable=SC2086 # A list of words.
    check_output "so it does with $option" '^<warn> <.*libofishim-preload.so> <--export x>$' \
        "$OFISHIM" run "${srun[@]}" $option "${show[@]}"
done
SLURM_EXPORT_ENV=NONE check_output 'and after sbatch --export=NONE' '^<warn> <.*libofishim-preload.so>' \
    "$OFISHIM" run "${srun[@]}" "${show[@]}"
check_output 'a line that cannot be read is told of' '^ofishim: warning: .*--export=NONE may keep' \
    "$OFISHIM" run "${srun[@]}" -J env --export=NONE /bin/true
unset OFISHIM_LOG

if have_mpi mpich 'MPICH'; then
    check_output 'MPICH without --mpi is warned of' '^ofishim: warning: Slurm launched 2 processes' \
        "${srun[@]}" --mpi=none "$OFISHIM" run -- "$TEST_BUILD/test/tool/troubled-mpich" unbalanced
    UCX_TLS=self,tcp check_output 'and runs with --mpi=pmi2' '^rank 1 of 2' \
        "${srun[@]}" --mpi=pmi2 "$OFISHIM" run -- "$TEST_BUILD/test/tool/troubled-mpich" unbalanced
fi
done_testing
