"""Tagged messages and channels, beside the same exchanges on bare libfabric."""

from ..arithmetic import ratio
from ..figures import Figures
from ..findings import Check, Findings, Suite, at_least, at_most, figure_table
from ..model import Job, Placement, Runtime, Setup

HOSTS = Placement.TWO_HOSTS
LATENCY = at_most(1.15)
THROUGHPUT = at_least(0.9)


def _runtimes(setup: Setup) -> list[Runtime]:
    return setup.ours(HOSTS) + setup.bare_fabrics


def jobs(setup: Setup, placement: Placement) -> list[Job]:
    return [
        Job(
            runtime,
            placement,
            "fabric_messages" if runtime in setup.bare_fabrics else "ofishim_messages",
            ranks=placement.spread(2),
        )
        for runtime in (_runtimes(setup) if placement is HOSTS else [])
    ]


def assess(setup: Setup, figures: Figures) -> Findings:
    findings = Findings()
    if HOSTS not in setup.placements:
        return findings
    findings.tables.append(figure_table("Per message", figures, HOSTS, _runtimes(setup)))
    for ours in setup.ours(HOSTS):

        def times(row: str) -> tuple[float | None, float | None]:
            return figures.best(HOSTS, ours, row), figures.best(HOSTS, setup.bare_fabric(ours), row)

        for kind in ("tagged", "channel"):
            latency = ratio(*times(f"{kind}_round_trip_8B"))
            throughput = ratio(*reversed(times(f"{kind}_stream_64KiB")))
            for target, limit, value in (
                ("latency", LATENCY, latency),
                ("throughput at 64 KiB", THROUGHPUT, throughput),
            ):
                name = f"{kind.capitalize()} {target} ÷ bare libfabric's"
                findings.checks.append(Check(name, HOSTS, ours, limit, value))
    return findings


SUITE = Suite("messages", "Tagged messages and channels", jobs, assess)
