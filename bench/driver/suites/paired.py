"""ofishim and bare libfabric taking turns within one job: transfers, tagged messages and channels."""

from ..arithmetic import ratio
from ..figures import Figures
from ..findings import Check, Findings, Suite, Table, at_least, at_most, check_each
from ..model import Job, Placement, Runtime, Setup
from .transfers import BUSY_LIMIT, BUSY_ROWS, CONTIGUOUS_ROWS, NEAR_BARE

HOSTS = Placement.TWO_HOSTS
LATENCY = at_most(1.15)
THROUGHPUT = at_least(0.9)
PROGRAMS = [
    ("paired_transfers", ("polling",)),
    ("paired_transfers", ("busy",)),
    ("paired_messages", ()),
]


def jobs(setup: Setup, placement: Placement) -> list[Job]:
    return [
        Job(ours, placement, program, arguments, placement.spread(2))
        for ours in (setup.ours(HOSTS) if placement is HOSTS else [])
        for program, arguments in PROGRAMS
    ]


def _checks(figures: Figures, ours: Runtime) -> list[Check]:
    def over_bare(row: str) -> float | None:
        return figures.median(HOSTS, ours, f"{row}_ratio")

    checks = [
        check_each(f"{name}, in turns", HOSTS, ours, limit, {row: over_bare(row) for row in rows})
        for name, limit, rows in (
            ("Contiguous put and get ÷ bare libfabric", NEAR_BARE, CONTIGUOUS_ROWS),
            ("Busy target ÷ bare libfabric", BUSY_LIMIT, BUSY_ROWS),
        )
    ]
    for kind in ("tagged", "channel"):
        for target, limit, value in (
            ("latency", LATENCY, over_bare(f"{kind}_round_trip_8B")),
            ("throughput at 64 KiB", THROUGHPUT, ratio(1, over_bare(f"{kind}_stream_64KiB"))),
        ):
            name = f"{kind.capitalize()} {target} ÷ bare libfabric's, in turns"
            checks.append(Check(name, HOSTS, ours, limit, value))
    return checks


def assess(setup: Setup, figures: Figures) -> Findings:
    findings = Findings()
    if HOSTS not in setup.placements:
        return findings
    measured = figures.rows(HOSTS, setup.ours(HOSTS))
    rows = [row.removesuffix("_ratio") for row in measured if row.endswith("_ratio")]
    table = Table("Time per call, two hosts", rows)
    for ours in setup.ours(HOSTS):
        version = ours.name.removeprefix("ofishim ")
        for title, suffix in (
            (f"{ours.name}, µs", ""),
            (f"libfabric {version}, µs", "_bare"),
            (f"ratio on {version}", "_ratio"),
        ):
            table.columns[title] = [figures.median(HOSTS, ours, row + suffix) for row in rows]
        findings.checks += _checks(figures, ours)
    findings.tables.append(table)
    return findings


SUITE = Suite("paired", "In turns with bare libfabric", jobs, assess)
