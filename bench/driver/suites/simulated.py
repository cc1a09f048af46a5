"""Memory and flushes in a job of 1,024 nodes of 128 ranks, of which two are real, on the fake libfabric."""

from ..arithmetic import difference, ratio
from ..figures import Figures
from ..findings import Check, Findings, Suite, at_most, check_each, figure_table
from ..model import Job, Placement, Setup
from .overheads import CONSTANT

PLACEMENT = Placement.ONE_HOST
SMALL, USUAL, LARGE = 2, 10_000, 131_072
PER_PEER = at_most(1024, " B")


def jobs(setup: Setup, placement: Placement) -> list[Job]:
    fake = (
        ("OFISHIM_LIBRARY", str(setup.build / "test/fake/libfabric.so.1")),
        ("TEST_FAKE_PROVIDERS", "cxi"),
    )
    return [
        Job(
            ours,
            placement,
            "ofishim_simulated",
            (str(size),),
            placement.spread(2),
            suffix=f" at {size:,} ranks",
            environment=fake,
        )
        for ours in setup.ours(placement)
        for size in (SMALL, USUAL, LARGE)
        if placement is PLACEMENT
    ]


def assess(setup: Setup, figures: Figures) -> Findings:
    (ours,) = setup.ours(PLACEMENT)

    def at_both_sizes(row: str) -> list[float | None]:
        return [figures.best(PLACEMENT, ours, f"{row} at {n:,} ranks") for n in (LARGE, SMALL)]

    per_peer = ratio(difference(*at_both_sizes("memory")), (LARGE - SMALL) / (1 << 20))
    further = {
        f"{n:,} ranks": ratio(
            figures.best(PLACEMENT, ours, f"further_array at {n:,} ranks"), n / (1 << 20)
        )
        for n in (USUAL, LARGE)
    }
    flushes = {row: ratio(*at_both_sizes(row)) for row in ("flush", "empty_flush")}
    target = f"Flush at {LARGE:,} simulated ranks ÷ at {SMALL}"
    return Findings(
        checks=[
            Check("Memory per simulated peer", PLACEMENT, ours, PER_PEER, per_peer),
            check_each("Memory per peer and array", PLACEMENT, ours, at_most(24, " B"), further),
            check_each(target, PLACEMENT, ours, CONSTANT, flushes),
        ],
        tables=[figure_table("On the fake libfabric", figures, PLACEMENT, [ours])],
    )


SUITE = Suite("simulated", f"{LARGE:,} simulated ranks", jobs, assess)
