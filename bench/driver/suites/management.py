"""Collectives, making arrays and locks, between two ranks."""

from ..arithmetic import geometric_mean
from ..figures import Figures
from ..findings import (
    Check,
    Findings,
    Speedup,
    Suite,
    at_least,
    check_each,
    comparison_table,
    speedups,
)
from ..model import Job, Placement, Setup

MEAN_LIMITS = {Placement.ONE_HOST: at_least(2), Placement.TWO_HOSTS: at_least(1.2)}
ROW_LIMIT = at_least(0.8)


def jobs(setup: Setup, placement: Placement) -> list[Job]:
    pair = placement.spread(2)
    return [Job(r, placement, "armci_management", ranks=pair) for r in setup.armci(placement)]


def assess(setup: Setup, figures: Figures) -> Findings:
    findings = Findings()
    for placement in setup.placements:
        findings.tables.append(comparison_table("Time per call", setup, figures, placement))
        for ours in setup.ours(placement):
            gains = speedups(figures, placement, ours, setup.peers, figures.rows(placement, [ours]))
            mean = geometric_mean(gains.values())
            target = "Speed-up of management"
            findings.speedups.append(Speedup(SUITE.title, placement, ours, gains))
            findings.checks += [
                Check(f"{target}: mean", placement, ours, MEAN_LIMITS[placement], mean),
                check_each(f"{target}: each row", placement, ours, ROW_LIMIT, gains),
            ]
    return findings


SUITE = Suite("management", "Collectives, arrays and locks", jobs, assess)
