"""What programs do with MPI's windows, on each kind of window, against each MPI's own."""

from ..arithmetic import geometric_mean
from ..figures import Figures
from ..findings import Check, Findings, Suite, at_least, check_each
from ..model import Job, Placement, Setup
from ..own_mpi import ROW_LIMIT, comparisons, mpi_jobs
from .transfers import by_state_of_target, is_busy
from .windows import NO_STALL

WAITING_ROWS = 52  # Thirteen patterns on four kinds of window.
BUSY_ROWS = 16
MEAN_LIMITS = {Placement.ONE_HOST: at_least(3), Placement.TWO_HOSTS: at_least(1.4)}


def jobs(setup: Setup, placement: Placement) -> list[Job]:
    return mpi_jobs(setup, placement, "mpi_patterns")


def assess(setup: Setup, figures: Figures) -> Findings:
    findings = Findings()
    for found in comparisons(setup, figures):
        where = found.placement, found.ours
        gains = {row: gain for row, gain in found.gains.items() if gain and not is_busy(row)}
        busy = {row: figures.best(*where, row) for row in found.gains if is_busy(row)}
        mean, complete = geometric_mean(gains.values()), len(gains) == WAITING_ROWS
        target = "Speed-up of patterns"
        findings.tables.append(found.table)
        findings.speedups += by_state_of_target("Patterns on windows", *where, found.gains)
        findings.checks += [
            Check(f"{target}: mean", *where, MEAN_LIMITS[found.placement], mean, "", complete),
            check_each(f"{target}: each row", *where, ROW_LIMIT, gains, complete),
            check_each("Patterns: busy target", *where, NO_STALL, busy, len(busy) == BUSY_ROWS),
        ]
    return findings


SUITE = Suite("patterns", "Patterns on each kind of MPI window", jobs, assess)
