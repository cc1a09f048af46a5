"""Eighteen transfers between two ranks, against the other runtimes and the floors."""

from ..arithmetic import geometric_mean, number, ratio
from ..figures import Figures
from ..findings import (
    Check,
    Findings,
    Ratios,
    Speedup,
    Suite,
    at_least,
    at_most,
    check_each,
    comparison_table,
    speedups,
)
from ..model import Job, Placement, Runtime, Setup


def is_busy(row: str) -> bool:
    """Whether the target computes during that row."""
    return "busy_" in row


# Each row, and the row of fabric_floor that moves the same bytes in one round trip.
BARE_ROWS = {
    "put_8B": "write_8B",
    "get_8B": "read_8B",
    "acc_8B": "request_8B",
    "fetch_add": "request_8B",
    "put_1MiB": "write_1MiB",
    "get_1MiB": "read_1MiB",
    "acc_1MiB": "write_1MiB",
    "put_64x64": "write_32KiB",
    "get_64x64": "request_32KiB",
    "acc_64x64": "request_32KiB",
    "put_1000x1": "request_8KB",
    "get_1000x1": "request_8KB",
    "acc_1000x1": "request_8KB",
    "put_burst_1000": "request_8KB",
    "acc_scatter_1000": "request_8KB",
    "busy_fetch_add": "busy_request_8B",
    "busy_get_64x64": "busy_request_32KiB",
    "busy_acc_64x64": "busy_request_32KiB",
}
ROWS = list(BARE_ROWS)
BUSY_ROWS = [row for row in ROWS if is_busy(row)]
CONTIGUOUS_ROWS = ["put_8B", "get_8B", "put_1MiB", "get_1MiB"]
LOOP_ROWS = [row for row in ROWS if row.endswith(("1MiB", "64x64")) and row not in BUSY_ROWS]

MEAN_LIMITS = {Placement.ONE_HOST: at_least(2), Placement.TWO_HOSTS: at_least(1.4)}
ROW_LIMIT = at_least(0.95)
NEAR_BARE = at_most(1.15)
BUSY_LIMIT = at_most(1.5)


def jobs(setup: Setup, placement: Placement) -> list[Job]:
    pair = placement.spread(2)
    found = [Job(r, placement, "armci_transfers", ranks=pair) for r in setup.armci(placement)]
    if placement is Placement.TWO_HOSTS:
        for bare in setup.bare_fabrics:
            found += [Job(bare, placement, "fabric_floor", (m,), pair) for m in ("polling", "busy")]
    elif setup.loops:
        found.append(Job(setup.loops, placement, "plain_loops"))
    return found


def _floor(setup: Setup, placement: Placement, ours: Runtime) -> Runtime | None:
    return setup.loops if placement is Placement.ONE_HOST else setup.bare_fabric(ours)


def _floor_time(
    figures: Figures, placement: Placement, floor: Runtime | None, row: str
) -> float | None:
    return figures.best(
        placement, floor, row if placement is Placement.ONE_HOST else BARE_ROWS[row]
    )


def _over_floor(
    setup: Setup, figures: Figures, placement: Placement, ours: Runtime, rows: list[str]
) -> dict[str, float | None]:
    floor = _floor(setup, placement, ours)
    return {
        row: ratio(figures.best(placement, ours, row), _floor_time(figures, placement, floor, row))
        for row in rows
    }


def by_state_of_target(
    benchmark: str, placement: Placement, ours: Runtime, gains: dict[str, float | None]
) -> list[Speedup]:
    """A runtime that stalls while its target computes would dominate a mean of all the rows."""
    return [
        Speedup(
            f"{benchmark}, target {state}",
            placement,
            ours,
            {row: gain for row, gain in gains.items() if is_busy(row) == busy},
        )
        for state, busy in (("waiting", False), ("computing", True))
    ]


def _peer_checks(
    setup: Setup, figures: Figures, placement: Placement, ours: Runtime
) -> list[Check]:
    gains = speedups(figures, placement, ours, setup.peers, ROWS)
    complete = all(figures.best(placement, r, row) for r in [ours, *setup.peers] for row in ROWS)
    mean = geometric_mean(gains.values())
    unhurried = geometric_mean(gain for row, gain in gains.items() if row not in BUSY_ROWS)
    detail = f"{number(unhurried)}x without the busy rows" if unhurried else ""

    excused = []
    if placement is Placement.TWO_HOSTS:
        for row, over in _over_floor(setup, figures, placement, ours, ROWS).items():
            gain = gains[row]
            if gain and over and not ROW_LIMIT.allows(gain) and NEAR_BARE.allows(over):
                excused.append(row)
    judged = {row: gain for row, gain in gains.items() if row not in excused}
    remark = f"lower, but near bare libfabric: {', '.join(excused)}" if excused else ""
    target = "Speed-up of transfers"
    return [
        Check(f"{target}: mean", placement, ours, MEAN_LIMITS[placement], mean, detail, complete),
        check_each(f"{target}: each row", placement, ours, ROW_LIMIT, judged, complete, remark),
    ]


def _floor_checks(
    setup: Setup, figures: Figures, placement: Placement, ours: Runtime
) -> list[Check]:
    targets = {
        Placement.ONE_HOST: [("1 MiB and 64x64 ÷ plain loops", at_most(1.3), LOOP_ROWS)],
        Placement.TWO_HOSTS: [
            ("Contiguous put and get ÷ bare libfabric", NEAR_BARE, CONTIGUOUS_ROWS),
            ("Busy target ÷ bare libfabric", BUSY_LIMIT, BUSY_ROWS),
        ],
    }
    return [
        check_each(name, placement, ours, limit, _over_floor(setup, figures, placement, ours, rows))
        for name, limit, rows in targets[placement]
    ]


def assess(setup: Setup, figures: Figures) -> Findings:
    findings = Findings()
    panels: dict[str, dict[Runtime, dict[str, float | None]]] = {}
    for placement in setup.placements:
        measured = figures.rows(placement, setup.armci(placement))
        rows = [row for row in ROWS if row in measured]
        table = comparison_table("Time per call", setup, figures, placement, rows)
        for ours in setup.ours(placement):
            if floor := _floor(setup, placement, ours):
                over = _over_floor(setup, figures, placement, ours, rows)
                table.columns[floor.name] = [
                    _floor_time(figures, placement, floor, r) for r in rows
                ]
                table.columns[f"{ours.name} ÷ floor"] = list(over.values())
            findings.checks += _peer_checks(setup, figures, placement, ours)
            findings.checks += _floor_checks(setup, figures, placement, ours)
            gains = speedups(figures, placement, ours, setup.peers, rows)
            findings.speedups += by_state_of_target("Transfers", placement, ours, gains)
            if any(gains.values()):
                panels.setdefault(placement.label.capitalize(), {})[ours] = gains
        findings.tables.append(table)
    if panels:
        findings.plots.append(
            Ratios("transfers", "speed-up over the fastest other runtime", panels)
        )
    return findings


SUITE = Suite("transfers", "Transfers between two ranks", jobs, assess)
