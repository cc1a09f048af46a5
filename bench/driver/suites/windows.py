"""The transfers on Debian's ARMCI-MPI: on MPI's own windows, and on ofishim's in their place."""

from ..arithmetic import geometric_mean, number
from ..figures import Figures
from ..findings import Check, Findings, Suite, at_least, at_most, check_each, figure_table, speedups
from ..model import Job, Placement, Runtime, Setup
from .transfers import BUSY_ROWS, ROWS, by_state_of_target

# A stalled operation waits for the target's 250 ms of computing.
NO_STALL = at_most(2500, " µs")


def _stock(setup: Setup) -> list[Runtime]:
    return [peer for peer in setup.peers if peer.name == "ARMCI-MPI"]


def jobs(setup: Setup, placement: Placement) -> list[Job]:
    pair = placement.spread(2)
    # Without its symbols, it cannot be taken over.
    tool, *served = *setup.ofishim_run, str(setup.build / "bench/ARMCI-MPI/stripped_transfers")
    return [Job(stock, placement, "armci_transfers", ranks=pair) for stock in _stock(setup)] + [
        Job(ours, placement, tool, tuple(served), pair) for ours in setup.ours(placement)[:1]
    ]


def assess(setup: Setup, figures: Figures) -> Findings:
    findings = Findings()
    for placement in setup.placements:
        for ours in setup.ours(placement)[:1]:
            runtimes = [ours, *_stock(setup)]
            findings.tables.append(figure_table("Time per call", figures, placement, runtimes))
            gains = speedups(figures, placement, ours, _stock(setup), ROWS)
            mean = geometric_mean(gains.values())
            unhurried = geometric_mean(gain for row, gain in gains.items() if row not in BUSY_ROWS)
            detail = f"{number(unhurried)}x without the busy rows" if unhurried else ""
            busy = {row: figures.best(placement, ours, row) for row in BUSY_ROWS}
            findings.speedups += by_state_of_target("MPI windows", placement, ours, gains)
            findings.checks += [
                Check("Speed-up of MPI windows: mean", placement, ours, at_least(2), mean, detail),
                check_each("MPI windows: busy target", placement, ours, NO_STALL, busy),
            ]
    return findings


SUITE = Suite("windows", "MPI's windows", jobs, assess)
