"""Gets that repeat, that never do, and whose copies do not fit, with copies and without."""

from ..arithmetic import ratio
from ..figures import Figures
from ..findings import Check, Findings, Suite, Table, at_most
from ..model import Job, Placement, Setup

HOSTS = Placement.TWO_HOSTS
LINKS = {None: "no limit", "10gbit": "10 Gbit/s"}
ROWS = ("once_over_512MiB", "16_times_over_64MiB", "6_times_over_512MiB")
SETTINGS = ("off", "auto")


def jobs(setup: Setup, placement: Placement) -> list[Job]:
    return [
        Job(
            ours,
            placement,
            "armci_repeats",
            ranks=placement.spread(2),
            suffix=f" at {link}, {setting}",
            environment=(("OFISHIM_REPEATED_GETS", setting),),
            link_rate=rate,
        )
        for ours in setup.ours(placement)
        for rate, link in LINKS.items()
        for setting in SETTINGS
        if placement is HOSTS
    ]


def assess(setup: Setup, figures: Figures) -> Findings:
    findings = Findings()
    rows = [f"{row} at {link}" for link in LINKS.values() for row in ROWS]
    for ours in setup.ours(HOSTS):
        plain, usual = (
            [figures.best(HOSTS, ours, f"{row}, {setting}") for row in rows] for setting in SETTINGS
        )
        ratios = list(map(ratio, usual, plain))
        columns = {"no copies": plain, "the default": usual, "ratio": ratios}
        findings.tables.append(Table(f"One get, {ours.name}", [f"{r}, µs" for r in rows], columns))
        target = "Gets that never repeat ÷ without copies"
        findings.checks.append(Check(target, HOSTS, ours, at_most(1.05), ratios[0]))
    return findings


SUITE = Suite("repeats", "Gets that repeat", jobs, assess)
