"""The launcher's part of a job's command."""

from .model import Job, Mpi

Tuning = dict[str, str]


def _armci_tuning(job: Job) -> Tuning:
    # Naming the transports keeps Open MPI from loading a libfabric of its own.
    tuning = {"pml": "ob1", "mtl": "^ofi,psm2,psm"}
    shared = "sm" if job.mpi_prefix else "vader"
    if len(job.ranks) == 1:
        # MPI windows in shared memory are faster than Open MPI's first choice, osc rdma.
        tuning |= {"btl": f"self,{shared}", "osc": "sm,pt2pt"}
    else:
        tuning |= {"btl": f"self,{shared},tcp", "osc": "pt2pt"}
    return tuning | ({"osc": "^ucx"} if job.mpi_prefix else {})


def _least_tuning(job: Job, mpi: Mpi) -> Tuning:
    """The defaults, but Open MPI 4 has no other windows over TCP."""
    if len(job.ranks) == 1:
        return {"btl_tcp_if_include": "lo"}
    return {"osc": "pt2pt"} if mpi.open_mpi == 4 else {}


def mpiexec_command(job: Job, usual: str, cores: int) -> list[str]:
    """`usual` is the launcher of the Open MPI that the ARMCI programs are built for."""
    counts = [count + job.runtime.spare_rank for count in job.ranks]
    crowded = sum(counts) > cores
    hosts = ",".join(f"host{n}:{c}" for n, c in enumerate(counts, 1))
    mpi, prefix = job.runtime.mpi, job.mpi_prefix
    if mpi and not mpi.open_mpi:
        placing = ["-hosts", hosts] if len(counts) > 1 else []
        return [str(mpi.launcher), *placing, "-n", str(sum(counts))]
    if mpi:
        launcher, tuning = str(mpi.launcher), _least_tuning(job, mpi)
        prefix = None if mpi.open_mpi == 4 else mpi.launcher.parent.parent
    else:
        launcher, tuning = str(prefix / "bin/mpiexec") if prefix else usual, _armci_tuning(job)

    command = [launcher, "--allow-run-as-root", "-n", str(sum(counts))]
    if mpi and len(counts) == 1 and not crowded:
        # With --oversubscribe, Open MPI 5 would not bind the ranks as it does by default.
        command += ["--host", f"localhost:{counts[0]}"]
    else:
        command += ["--oversubscribe"]
    tuning["mpi_yield_when_idle"] = str(int(crowded))
    if len(counts) > 1:
        command += ["--host", hosts]
    if prefix:
        command += ["--prefix", str(prefix)]
    elif len(counts) == 1:
        tuning["oob_tcp_if_include"] = "lo"  # Open MPI 5 refuses to start with it.
    if crowded or job.cores or (prefix and len(counts) > 1):
        command += ["--bind-to", "none"]
    return command + [word for pair in tuning.items() for word in ("--mca", *pair)]
