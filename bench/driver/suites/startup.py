"""Start-up time and memory per rank, at 2 ranks and at 32."""

from ..arithmetic import difference
from ..figures import Figures
from ..findings import Check, Findings, Suite, at_most, check_each, figure_table
from ..model import Job, Placement, Runtime, Setup

SIZES = (2, 32)
FIXED_MEMORY = at_most(16, " MiB")
# ofishim's own default. Without it, the provider's larger pool would hide our memory.
SMALL_POOL = (("FI_TCP_MAX_RX_SIZE", "1024"),)


def _runtimes(setup: Setup, placement: Placement) -> list[Runtime]:
    bare = setup.bare_fabrics if placement is Placement.TWO_HOSTS else []
    return setup.armci(placement) + bare


def jobs(setup: Setup, placement: Placement) -> list[Job]:
    loads = [
        Job(runtime, placement, "plain_load", ranks=placement.spread(2), suffix=" at 2 ranks")
        for runtime in _runtimes(setup, placement)
        if runtime in setup.bare_fabrics
    ]
    return loads + [
        Job(
            runtime,
            placement,
            "fabric_startup" if runtime in setup.bare_fabrics else "armci_startup",
            ranks=placement.spread(size),
            suffix=f" at {size} ranks",
            once=size > 2,
            environment=SMALL_POOL if runtime in setup.bare_fabrics else (),
        )
        for size in SIZES
        for runtime in _runtimes(setup, placement)
    ]


def _start_checks(
    setup: Setup, figures: Figures, placement: Placement, ours: Runtime
) -> list[Check]:
    def start(runtime: Runtime | None, size: int, row: str = "start") -> float | None:
        return figures.best(placement, runtime, f"{row} at {size} ranks")

    if placement is Placement.TWO_HOSTS:
        own = difference(start(ours, 2), start(setup.bare_fabric(ours), 2, "load_and_list"))
        return [Check("Start-up beyond libfabric's", placement, ours, at_most(15, " ms"), own)]
    return [
        Check(f"Start-up at {size} ranks", placement, ours, at_most(ms, " ms"), start(ours, size))
        for size, ms in zip(SIZES, (5, 75))
    ]


def assess(setup: Setup, figures: Figures) -> Findings:
    findings = Findings()
    for placement in setup.placements:
        runtimes = _runtimes(setup, placement)
        rows = [row for row in figures.rows(placement, runtimes) if not row.startswith("ranks")]
        findings.tables.append(figure_table("Per rank", figures, placement, runtimes, rows))
        starts = [row for row in rows if row.startswith("start")]
        findings.headline_tables.append(
            figure_table("Start-up", figures, placement, setup.armci(placement), starts)
        )
        for ours in setup.ours(placement):
            findings.checks += _start_checks(setup, figures, placement, ours)
            if placement is Placement.ONE_HOST:
                continue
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
