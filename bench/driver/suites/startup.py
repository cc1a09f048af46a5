"""Start-up time and memory per rank, at 2 ranks and at 32."""

from ..arithmetic import difference
from ..figures import Figures
from ..findings import Findings, Suite, at_most, check_each, figure_table
from ..model import Job, Placement, Runtime, Setup

SIZES = (2, 32)
FIXED_MEMORY = at_most(16, " MiB")


def _runtimes(setup: Setup, placement: Placement) -> list[Runtime]:
    bare = setup.bare_fabrics if placement is Placement.TWO_HOSTS else []
    return setup.armci(placement) + bare


def jobs(setup: Setup, placement: Placement) -> list[Job]:
    return [
        Job(
            runtime,
            placement,
            "fabric_startup" if runtime in setup.bare_fabrics else "armci_startup",
            ranks=placement.spread(size),
            suffix=f" at {size} ranks",
            once=size > 2,
        )
        for size in SIZES
        for runtime in _runtimes(setup, placement)
    ]


def assess(setup: Setup, figures: Figures) -> Findings:
    findings = Findings()
    for placement in setup.placements:
        runtimes = _runtimes(setup, placement)
        rows = [row for row in figures.rows(placement, runtimes) if not row.startswith("ranks")]
        findings.tables.append(figure_table("Per rank", figures, placement, runtimes, rows))
        if placement is Placement.ONE_HOST:
            continue
        for ours in setup.ours(placement):
            own = {
                f"{size} ranks": difference(
                    figures.best(placement, ours, f"memory at {size} ranks"),
                    figures.best(placement, setup.bare_fabric(ours), f"memory at {size} ranks"),
                )
                for size in SIZES
            }
            target = "Memory per rank beyond the provider's"
            findings.checks.append(check_each(target, placement, ours, FIXED_MEMORY, own))
    return findings


SUITE = Suite("startup", "Start-up and memory", jobs, assess)
