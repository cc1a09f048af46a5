"""The C API's messages: against each MPI's, ucx_perftest and a socket, and from two threads."""

from dataclasses import replace

from ..arithmetic import geometric_mean, ratio
from ..figures import Figures
from ..findings import (
    Check,
    Findings,
    Speedup,
    Suite,
    Table,
    at_least,
    check_each,
    figure_table,
    speedups,
)
from ..model import Job, Placement, Runtime, Setup
from ..own_mpi import ROW_LIMIT, plain_mpis

HOSTS = Placement.TWO_HOSTS
SIZES = ("8B", "1KiB", "16KiB", "128KiB", "1MiB")
TAGGED_ROWS = [f"{kind}_{size}" for kind in ("latency", "stream") for size in SIZES]
MEAN_LIMITS = {Placement.ONE_HOST: at_least(1.8), HOSTS: at_least(2)}
CHANNEL_ROWS = [f"{kind}_{size}" for kind in ("round_trip", "stream") for size in ("8B", "64KiB")]
SOCKETS = ("blocking", "polled")
PAIRS_OF_ENDS = {
    "threads of one context": "one_context",
    "a context each": "two_contexts",
    "two processes": "two_processes",
}


def _ucx_transports(setup: Setup, placement: Placement) -> dict[Runtime, str]:
    """Each way to run UCX, with its UCX_TLS."""
    if not setup.ucx:
        return {}
    if placement is HOSTS:
        return {setup.ucx: "tcp,self"}
    # Given cma, UCX may choose a system call even for memory that it has mapped.
    without_cma = replace(setup.ucx, name=f"{setup.ucx.name} without cma")
    return {setup.ucx: "sm,self", without_cma: "mm,self"}


def jobs(setup: Setup, placement: Placement) -> list[Job]:
    pair = placement.spread(2)
    programs = [("ofishim_messages", 2), ("ofishim_senders", 3), ("ofishim_senders", 4)]
    if placement is HOSTS:
        programs.append(("ofishim_channels", 2))
    if setup.ucx:
        programs.append(("ofishim_perftest", 2))
    found = [Job(mpi, placement, "mpi_messages", (), pair) for mpi in plain_mpis(setup, placement)]
    found += [
        Job(ours, placement, program, ranks=placement.spread(ranks))
        for program, ranks in programs
        for ours in setup.ours(placement)
    ]
    runner = str(setup.build / "bench/plain_perftest")
    for ucx, transports in _ucx_transports(setup, placement).items():
        perftest, environment = (str(ucx.programs / "ucx_perftest"),), (("UCX_TLS", transports),)
        found.append(Job(ucx, placement, runner, perftest, pair, environment=environment))
    return found


def _compare(
    title: str,
    setup: Setup,
    figures: Figures,
    placement: Placement,
    peers: list[Runtime],
    rows: list[str],
) -> tuple[Table, list[Speedup]]:
    """The rows that were measured, and each ofishim's speed-up over the fastest of the peers."""
    runtimes = [*setup.ours(placement), *peers]
    measured = figures.rows(placement, runtimes)
    shown = [row for row in rows if row in measured]
    table = figure_table(title, figures, placement, runtimes, shown)
    found = []
    for ours in setup.ours(placement):
        gains = speedups(figures, placement, ours, peers, rows)
        table.columns[f"speed-up of {ours.name}"] = [gains[row] for row in shown]
        found.append(Speedup(title, placement, ours, gains))
    return table, found


def _checks(speedup: Speedup) -> list[Check]:
    where, gains = (speedup.placement, speedup.runtime), speedup.gains
    mean, limit = geometric_mean(gains.values()), MEAN_LIMITS[speedup.placement]
    target = "Speed-up of tagged messages"
    return [
        Check(f"{target}: mean", *where, limit, mean, "", all(gains.values())),
        check_each(f"{target}: each row", *where, ROW_LIMIT, gains),
    ]


def _channels(figures: Figures, ours: Runtime) -> tuple[Table, Speedup]:
    """Each socket has its own turns with the channel. The one that does better is the rival."""

    def median(row: str, socket: str, suffix: str = "") -> float | None:
        return figures.median(HOSTS, ours, f"channel_{row}_{socket}{suffix}")

    rivals = {
        row: max(SOCKETS, key=lambda socket: median(row, socket, "_ratio") or 0)
        for row in CHANNEL_ROWS
    }
    gains = {row: ratio(1, median(row, socket, "_ratio")) for row, socket in rivals.items()}
    title = "Channels against a TCP socket"
    table = Table(f"{title}, {HOSTS.label}, {ours.name}", [f"{row}, µs" for row in CHANNEL_ROWS])
    table.columns["channel"] = [median(row, socket) for row, socket in rivals.items()]
    for socket in SOCKETS:
        table.columns[f"{socket} socket"] = [median(row, socket, "_bare") for row in CHANNEL_ROWS]
    table.columns["speed-up"] = list(gains.values())
    return table, Speedup(title, HOSTS, ours, gains)


def _threads(setup: Setup, figures: Figures) -> Table:
    rows = [
        (placement, ours, ends)
        for placement in setup.placements
        for ours in setup.ours(placement)
        for ends in ("senders", "receivers")
    ]
    return Table(
        "Two streams of 8-byte messages, time per message",
        [f"{ends}, {placement.label}, {ours.name}, µs" for placement, ours, ends in rows],
        {
            title: [figures.best(place, ours, f"{ends}_{row}") for place, ours, ends in rows]
            for title, row in PAIRS_OF_ENDS.items()
        },
    )


def assess(setup: Setup, figures: Figures) -> Findings:
    findings = Findings()
    for placement in setup.placements:
        title, mpis = "Tagged messages against MPI", plain_mpis(setup, placement)
        table, found = _compare(title, setup, figures, placement, mpis, TAGGED_ROWS)
        findings.tables.append(table)
        findings.speedups += found
        findings.checks += [check for speedup in found for check in _checks(speedup)]
    for placement in setup.placements:
        ucxs = list(_ucx_transports(setup, placement))
        measured = figures.rows(placement, [*setup.ours(placement), *ucxs])
        title, rows = "Against ucx_perftest", [r for r in measured if r.startswith("perftest_")]
        table, found = _compare(title, setup, figures, placement, ucxs, rows)
        findings.tables.append(table)
        findings.speedups += found
    for ours in setup.ours(HOSTS) if HOSTS in setup.placements else []:
        table, speedup = _channels(figures, ours)
        findings.tables.append(table)
        findings.speedups.append(speedup)
    threads = _threads(setup, figures)
    findings.tables.append(threads)
    findings.headline_tables.append(threads)
    return findings


SUITE = Suite("messages", "Tagged messages, channels and UCX", jobs, assess)
