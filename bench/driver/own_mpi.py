"""A plain MPI program under `ofishim run`, against the same program on its MPI's own windows."""

from dataclasses import dataclass, replace

from .arithmetic import ratio
from .figures import Figures
from .findings import Table, at_least, figure_table
from .model import Job, Mpi, Placement, Role, Runtime, Setup

ROW_LIMIT = at_least(0.9)


def _runtimes(setup: Setup, placement: Placement) -> list[Runtime]:
    # Between hosts that release hangs in MPI_Finalize now and then.
    unsound = ("MPICH 4.0.",) if placement is Placement.TWO_HOSTS else ()
    return [r for r in setup.runtimes if r.mpi and not r.mpi.name.startswith(unsound)]


def plain_mpis(setup: Setup, placement: Placement) -> list[Runtime]:
    """Each MPI without ofishim."""
    return [runtime for runtime in _runtimes(setup, placement) if runtime.role is Role.PEER]


def mpi_jobs(
    setup: Setup, placement: Placement, program: str, *arguments: str, ranks: int = 2
) -> list[Job]:
    """Both sides of each MPI, which differ only in `ofishim run`, and are rivals."""
    jobs: dict[Mpi | None, Job] = {}
    for runtime in sorted(_runtimes(setup, placement), key=lambda r: r.role is Role.OURS):
        command = [str(runtime.programs / program), *arguments]
        if runtime.role is Role.OURS:
            command = [*setup.ofishim_run, *command]
        hosts = placement.spread(ranks)[::-1]  # Of three ranks, the first two share a host.
        job = Job(runtime, placement, command[0], (*command[1:],), hosts)
        jobs[runtime.mpi] = replace(job, rival=jobs.get(runtime.mpi))
    return list(jobs.values())


@dataclass(frozen=True)
class Comparison:
    placement: Placement
    ours: Runtime
    gains: dict[str, float | None]  # For each row that either side has.
    table: Table


def comparisons(setup: Setup, figures: Figures) -> list[Comparison]:
    found = []
    for placement in setup.placements:
        runtimes = _runtimes(setup, placement)
        for ours in (runtime for runtime in runtimes if runtime.role is Role.OURS):
            own = [r for r in runtimes if r.mpi == ours.mpi and r.role is Role.PEER]
            rows = figures.rows(placement, [ours, *own])
            table = figure_table("Time per call", figures, placement, [ours, *own], rows)
            gains: dict[str, float | None] = dict.fromkeys(rows)
            for index, row in enumerate(rows):
                if own and (pair := figures.middle_pair(placement, ours, own[0], row)):
                    table.columns[ours.name][index], table.columns[own[0].name][index] = pair
                    gains[row] = ratio(pair[1], pair[0])
            table.columns["speed-up"] = list(gains.values())
            found.append(Comparison(placement, ours, gains, table))
    return found
