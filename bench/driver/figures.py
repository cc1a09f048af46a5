"""The figures that programs print, and the one that stands for each row."""

import re
import statistics
from dataclasses import dataclass, field

from .model import Figure, Placement, Runtime

ROW = re.compile(r"(\w+) +(-?\d+(?:\.\d+)?) (\S+)")
NOTE = re.compile(r"#(\w+) (.*)")


@dataclass
class Output:
    figures: list[Figure] = field(default_factory=list)
    notes: dict[str, str] = field(default_factory=dict)
    payload: int = 0


def parse(text: str) -> Output:
    """Reads the lines that bench/support/report.h describes, and ignores all others."""
    output = Output()
    for line in text.splitlines():
        if row := ROW.fullmatch(line):
            output.figures.append(Figure(row[1], float(row[2]), row[3]))
        elif note := NOTE.fullmatch(line):
            if note[1] == "payload" and note[2].isdigit():
                output.payload += int(note[2])
            else:
                output.notes[note[1]] = note[2]
    return output


@dataclass(frozen=True)
class Sample:
    placement: Placement
    runtime: Runtime
    repeat: int
    figure: Figure


class Figures:
    """One suite's samples. Lower is better for all of them."""

    def __init__(self) -> None:
        self.samples: list[Sample] = []
        self._by_row: dict[tuple[Placement, Runtime, str], list[Sample]] = {}
        self._units: dict[str, str] = {}

    def add(self, sample: Sample) -> None:
        self.samples.append(sample)
        key = (sample.placement, sample.runtime, sample.figure.row)
        self._by_row.setdefault(key, []).append(sample)
        self._units[sample.figure.row] = sample.figure.unit

    def _values(self, placement: Placement, runtime: Runtime, row: str) -> list[float]:
        return [sample.figure.value for sample in self._by_row.get((placement, runtime, row), [])]

    def best(self, placement: Placement, runtime: Runtime | None, row: str) -> float | None:
        values = self._values(placement, runtime, row) if runtime else None
        return min(values) if values else None

    def median(self, placement: Placement, runtime: Runtime, row: str) -> float | None:
        """For a ratio, whose best would pick the pass in which the other side was unlucky."""
        values = self._values(placement, runtime, row)
        return statistics.median(values) if values else None

    def middle_pair(
        self, placement: Placement, ours: Runtime, rival: Runtime, row: str
    ) -> tuple[float, float] | None:
        """Both figures from the pass whose ratio is the median, or of two the worse for `ours`."""
        theirs = {s.repeat: s.figure.value for s in self._by_row.get((placement, rival, row), [])}
        pairs = [
            (sample.figure.value, theirs[sample.repeat])
            for sample in self._by_row.get((placement, ours, row), [])
            if theirs.get(sample.repeat)
        ]
        return sorted(pairs, key=lambda pair: pair[0] / pair[1])[len(pairs) // 2] if pairs else None

    def fastest(self, placement: Placement, runtimes: list[Runtime], row: str) -> float | None:
        values = (self.best(placement, runtime, row) for runtime in runtimes)
        return min((value for value in values if value is not None), default=None)

    def rows(self, placement: Placement, runtimes: list[Runtime]) -> list[str]:
        """The rows that any of the runtimes has, in the order of their first appearance."""
        found = (row for at, by, row in self._by_row if at is placement and by in runtimes)
        return list(dict.fromkeys(found))

    def spreads(self) -> list[float]:
        """The worst sample over the best, for each figure that has several."""
        series = (self._values(*key) for key in self._by_row)
        return [max(v) / min(v) for v in series if len(v) > 1 and min(v) > 0]

    def unit(self, row: str) -> str:
        return self._units[row].replace("us", "µs")
