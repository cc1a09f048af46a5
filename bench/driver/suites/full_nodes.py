"""Hosts with many ranks, in counts; what a rail costs a transfer; and the pages of a large array."""

from ..arithmetic import ratio
from ..figures import Figures
from ..findings import Check, Findings, Suite, Table, at_most, comparison_table
from ..model import Job, Placement, Runtime, Setup

HOSTS = Placement.TWO_HOSTS
COUNTS = {
    "start": "TCP segments to start",
    "connections": "Connections' ends",
    "descriptors": "Descriptors, worst rank",
    "address_space": "Address space, worst rank, MiB",
    "counter": "TCP segments for the shared counter",
}
# By hosts and ranks on each, in the order of COUNTS.
LIMITS = {(2, 32): (3500, 500, 32, 200, 6400), (8, 8): (7100, 1300, 40, 150, 11400)}
# These must only run rightly, with few descriptors.
LARGEST = ((2, 64), (16, 8))
FEW_DESCRIPTORS = "128"
RAIL_ROWS = ("put_8B", "get_8B", "fetch_add", "put_1MiB", "get_1MiB", "acc_1MiB", "get_64x64")


def _name(shape: tuple[int, int]) -> str:
    return f"{shape[0]} hosts of {shape[1]}"


def jobs(setup: Setup, placement: Placement) -> list[Job]:
    if placement is not HOSTS:
        return [Job(r, placement, "armci_large_array", ranks=(2,)) for r in setup.armci(placement)]
    crowds = [
        Job(
            ours,
            placement,
            "armci_crowd",
            (FEW_DESCRIPTORS,) if shape in LARGEST else (),
            (shape[1],) * shape[0],
            suffix=f" on {_name(shape)}",
            once=True,
        )
        for ours in setup.ours(placement)
        for shape in (*LIMITS, *LARGEST)
    ]
    # The last rank is the target, and the one before it is the first's rail.
    return crowds + [
        Job(
            ours,
            placement,
            "armci_transfers",
            ranks=(1, 2),
            suffix=f" with rails {rails}",
            environment=(("OFISHIM_RAILS", rails), ("BENCH_ROWS", ",".join(RAIL_ROWS))),
        )
        for ours in setup.ours(placement)
        for rails in ("off", "on")
    ]


def _assess_hosts(figures: Figures, ours: Runtime, findings: Findings) -> None:
    counts = Table(f"Counts, {ours.name}", list(COUNTS.values()))
    for shape in (*LIMITS, *LARGEST):
        found = [figures.best(HOSTS, ours, f"{row} on {_name(shape)}") for row in COUNTS]
        counts.columns[_name(shape)] = found
        findings.checks += [
            Check(f"{label}, {_name(shape)}", HOSTS, ours, at_most(limit, ""), value)
            for label, limit, value in zip(COUNTS.values(), LIMITS.get(shape, ()), found)
        ]
    direct, railed = (
        [figures.best(HOSTS, ours, f"{row} with rails {rails}") for row in RAIL_ROWS]
        for rails in ("off", "on")
    )
    costs = Table(f"A rail's cost, {ours.name}", [f"{row}, µs" for row in RAIL_ROWS])
    costs.columns = {"direct": direct, "by a rail": railed, "ratio": list(map(ratio, railed, direct))}
    findings.tables += [counts, costs]


def assess(setup: Setup, figures: Figures) -> Findings:
    findings = Findings()
    for placement in setup.placements:
        if placement is not HOSTS:
            findings.tables.append(comparison_table("An array of 1 GiB", setup, figures, placement))
            continue
        for ours in setup.ours(placement):
            _assess_hosts(figures, ours, findings)
    return findings


SUITE = Suite("full-nodes", "Full nodes", jobs, assess)
