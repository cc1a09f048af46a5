"""What a suite makes of its figures: checks of targets, tables and plots."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum

from .arithmetic import number, ratio
from .figures import Figures
from .model import Job, Placement, Runtime, Setup


class Verdict(Enum):
    MET = "met"
    MISSED = "**missed**"
    PARTIAL = "met so far"  # By the figures that there are; some are missing.
    UNMEASURED = "not measured"


@dataclass(frozen=True)
class Limit:
    value: float
    upper: bool
    unit: str = "x"

    def allows(self, value: float) -> bool:
        return value <= self.value if self.upper else value >= self.value

    def __str__(self) -> str:
        return f"{'≤' if self.upper else '≥'} {self.value:g}{self.unit}"


def at_most(value: float, unit: str = "x") -> Limit:
    return Limit(value, True, unit)


def at_least(value: float, unit: str = "x") -> Limit:
    return Limit(value, False, unit)


@dataclass(frozen=True)
class Check:
    target: str
    placement: Placement
    runtime: Runtime
    limit: Limit
    value: float | None
    detail: str = ""
    complete: bool = True

    @property
    def verdict(self) -> Verdict:
        if self.value is None:
            return Verdict.UNMEASURED
        if not self.limit.allows(self.value):
            return Verdict.MISSED
        return Verdict.MET if self.complete else Verdict.PARTIAL


def check_each(
    target: str,
    placement: Placement,
    runtime: Runtime,
    limit: Limit,
    values: Mapping[str, float | None],
    complete: bool = True,
    remark: str = "",
) -> Check:
    """A limit on every row. It shows the worst value, and names all the rows that miss."""
    known = sorted(
        ((value, row) for row, value in values.items() if value is not None), reverse=limit.upper
    )
    if not known:
        return Check(target, placement, runtime, limit, None)
    missed = [f"{row} {number(value)}" for value, row in known if not limit.allows(value)]
    detail = "; ".join(filter(None, [", ".join(missed) or f"worst: {known[0][1]}", remark]))
    complete = complete and len(known) == len(values)
    return Check(target, placement, runtime, limit, known[0][0], detail, complete)


@dataclass
class Table:
    title: str
    rows: list[str]
    columns: dict[str, list[float | None]] = field(default_factory=dict)


def figure_table(
    title: str,
    figures: Figures,
    placement: Placement,
    runtimes: list[Runtime],
    rows: list[str] | None = None,
) -> Table:
    """Each runtime's best figures, side by side."""
    rows = figures.rows(placement, runtimes) if rows is None else rows
    table = Table(f"{title}, {placement.label}", [f"{row}, {figures.unit(row)}" for row in rows])
    for runtime in runtimes:
        table.columns[runtime.name] = [figures.best(placement, runtime, row) for row in rows]
    return table


def speedups(
    figures: Figures, placement: Placement, ours: Runtime, peers: list[Runtime], rows: Iterable[str]
) -> dict[str, float | None]:
    """How many times faster `ours` is than the fastest of the peers, row by row."""
    return {
        row: ratio(figures.fastest(placement, peers, row), figures.best(placement, ours, row))
        for row in rows
    }


def comparison_table(
    title: str, setup: Setup, figures: Figures, placement: Placement, rows: list[str] | None = None
) -> Table:
    """figure_table() of the ARMCI runtimes, and ofishim's speed-up over the fastest other."""
    rows = figures.rows(placement, setup.armci(placement)) if rows is None else rows
    table = figure_table(title, figures, placement, setup.armci(placement), rows)
    for ours in setup.ours(placement):
        gains = speedups(figures, placement, ours, setup.peers, rows)
        table.columns[f"fastest other ÷ {ours.name}"] = list(gains.values())
    return table


@dataclass(frozen=True)
class Curves:
    """Panels of microseconds against bytes, in a grid of titles."""

    name: str
    x_label: str
    grid: list[list[str]]
    panels: dict[str, dict[Runtime, dict[int, float]]]


@dataclass(frozen=True)
class Ratios:
    """Panels of speed-ups, with a bar for each row and runtime."""

    name: str
    x_label: str
    panels: dict[str, dict[Runtime, dict[str, float | None]]]


@dataclass(frozen=True)
class Speedup:
    """How many times faster ofishim is than the fastest other runtime, in each row of a suite."""

    benchmark: str
    placement: Placement
    runtime: Runtime
    gains: Mapping[str, float | None]


@dataclass
class Findings:
    checks: list[Check] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    plots: list[Curves | Ratios] = field(default_factory=list)
    # What docs/performance.md shows.
    speedups: list[Speedup] = field(default_factory=list)
    headline_tables: list[Table] = field(default_factory=list)


@dataclass(frozen=True)
class Suite:
    name: str
    title: str
    jobs: Callable[[Setup, Placement], list[Job]]
    assess: Callable[[Setup, Figures], Findings]
