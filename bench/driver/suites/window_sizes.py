"""MPI's windows beyond the common patterns: sizes, nested types, atomics, threads, more ranks."""

from ..figures import Figures
from ..findings import Findings, Speedup, Suite, check_each
from ..model import Job, Placement, Setup
from ..own_mpi import ROW_LIMIT, comparisons, mpi_jobs

# The ranks of each set of rows. Each is a job, so that an MPI that fails in one keeps the others.
SETS = {"sizes": 2, "calls": 2, "threads": 2, "ranks": 4, "neighbours": 3}
# Open MPI's osc pt2pt refuses MPI_THREAD_MULTIPLE.
LEFT_OUT = {Placement.ONE_HOST: "neighbours", Placement.TWO_HOSTS: "threads"}


def jobs(setup: Setup, placement: Placement) -> list[Job]:
    return [
        job
        for name, ranks in SETS.items()
        if name != LEFT_OUT[placement]
        for job in mpi_jobs(setup, placement, "mpi_window_sizes", name, ranks=ranks)
    ]


def assess(setup: Setup, figures: Figures) -> Findings:
    findings = Findings()
    for found in comparisons(setup, figures):
        where = found.placement, found.ours
        target = "Speed-up of window sizes: each row"
        findings.tables.append(found.table)
        findings.speedups.append(Speedup("Sizes and types on windows", *where, found.gains))
        findings.checks.append(check_each(target, *where, ROW_LIMIT, found.gains))
    return findings


SUITE = Suite("window-sizes", "Sizes, types, threads and ranks on MPI windows", jobs, assess)
