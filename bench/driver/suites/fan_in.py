"""Seven ranks working on the same words of an eighth, which on two hosts has one to itself."""

from ..figures import Figures
from ..findings import Findings, Suite, comparison_table
from ..model import Job, Placement, Setup

RANKS = {Placement.ONE_HOST: (8,), Placement.TWO_HOSTS: (1, 7)}


def jobs(setup: Setup, placement: Placement) -> list[Job]:
    return [Job(r, placement, "armci_fan_in", (), RANKS[placement]) for r in setup.armci(placement)]


def assess(setup: Setup, figures: Figures) -> Findings:
    title = "Time divided by all ranks' calls"
    return Findings(tables=[comparison_table(title, setup, figures, p) for p in setup.placements])


SUITE = Suite("fan-in", "Seven ranks to one", jobs, assess)
