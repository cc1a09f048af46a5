"""ofishim's costs that must not grow: idling, finding an array, and flushing in a larger job."""

from ..arithmetic import ratio
from ..figures import Figures
from ..findings import Check, Findings, Suite, at_most, figure_table
from ..model import Job, Placement, Setup

IDLE = at_most(1, "%")
# 4096 is the square of 64, so a cost of a + b log n at most doubles.
LOGARITHMIC = at_most(2)
# A cost that followed the job's size would be many times larger; this allows for noise.
CONSTANT = at_most(1.5)


def jobs(setup: Setup, placement: Placement) -> list[Job]:
    # Between hosts a round trip would hide the lookup.
    lookup = ("lookup",) if placement is Placement.ONE_HOST else ()
    # The large job is slow to start, so it takes its three samples in one launch.
    parts = {2: ("idle", "flush", *lookup), 32: ("flush",) * 3}
    return [
        Job(
            ours,
            placement,
            "armci_overheads",
            parts[size],
            placement.spread(size),
            suffix=f" at {size} ranks",
            once=size > 2,
        )
        for ours in setup.ours(placement)
        for size in parts
    ]


def assess(setup: Setup, figures: Figures) -> Findings:
    findings = Findings()
    for placement in setup.placements:
        findings.tables.append(figure_table("Per rank", figures, placement, setup.ours(placement)))
        for ours in setup.ours(placement):

            def at(row: str, ranks: int = 2) -> float | None:
                return figures.best(placement, ours, f"{row} at {ranks} ranks")

            targets = [
                ("An idle rank's share of a core", IDLE, at("idle")),
                ("Flush at 32 ranks ÷ at 2", CONSTANT, ratio(at("flush", 32), at("flush"))),
            ]
            if placement is Placement.ONE_HOST:
                growth = ratio(at("lookup_4096"), at("lookup_64"))
                targets.append(("Get among 4,096 arrays ÷ among 64", LOGARITHMIC, growth))
            for target, limit, value in targets:
                findings.checks.append(Check(target, placement, ours, limit, value))
    return findings


SUITE = Suite("overheads", "Idling, lookup and flush", jobs, assess)
