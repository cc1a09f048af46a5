"""Costs that must stay flat when their cause grows tenfold."""

from ..arithmetic import ratio
from ..figures import Figures
from ..findings import Findings, Suite, at_most, check_each, figure_table
from ..model import Job, Placement, Setup

PLACEMENT = Placement.ONE_HOST
# Each cost, and its usual size.
COSTS = {
    "receive_among": 8,
    "flush_each_of": 8,
    "register_among": 2000,
    "thread_among": 1,
    "tcp_thread_among": 1,
}
FLAT = at_most(2)


def jobs(setup: Setup, placement: Placement) -> list[Job]:
    return [
        Job(ours, placement, "ofishim_growth", (cost, str(size * factor)))
        for ours in setup.ours(placement)
        for cost, size in COSTS.items()
        for factor in (1, 10)
        if placement is PLACEMENT
    ]


def assess(setup: Setup, figures: Figures) -> Findings:
    (ours,) = setup.ours(PLACEMENT)
    growth = {
        cost: ratio(*(figures.best(PLACEMENT, ours, f"{cost}_{n}") for n in (10 * size, size)))
        for cost, size in COSTS.items()
    }
    return Findings(
        checks=[check_each("Cost at ten times the size", PLACEMENT, ours, FLAT, growth)],
        tables=[figure_table("Time per call", figures, PLACEMENT, [ours])],
    )


SUITE = Suite("growth", "Costs at ten times the size", jobs, assess)
