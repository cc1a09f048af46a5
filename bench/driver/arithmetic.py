"""Ratios, means and cliffs. None stands for a figure that is missing, and spreads."""

import statistics
from collections.abc import Iterable, Mapping
from dataclasses import dataclass


def ratio(top: float | None, bottom: float | None) -> float | None:
    return None if top is None or not bottom else top / bottom


def difference(left: float | None, right: float | None) -> float | None:
    return None if left is None or right is None else left - right


def geometric_mean(ratios: Iterable[float | None]) -> float | None:
    known = [value for value in ratios if value]
    return statistics.geometric_mean(known) if known else None


@dataclass(frozen=True)
class Doubling:
    """What twice the bytes cost."""

    size: int  # The larger of the two.
    raw: float  # Its time over that of half the size.
    net: float  # The same without the share that the processor's caches explain.


def cache_excess(loops: Mapping[int, float], size: int) -> float:
    """The time that a plain loop of `size` bytes loses by having outgrown a cache.

    An edge is not sharp, and shifts with alignment, so this looks one step further either way.
    """
    below = [loops[n] / n for n in (size // 4, size // 2) if n in loops]
    above = [loops[n] / n for n in (size, 2 * size) if n in loops]
    return max(0.0, max(above) - min(below)) * size if below and above else 0.0


def doublings(
    times: Mapping[int, float], loops: Mapping[int, float], passes: int
) -> list[Doubling]:
    """Compares each size with its half.

    At a cache edge a plain loop too takes more than twice as long. That excess, once for each of
    the `passes` over the data, is taken off. It is a time and not a factor, so an edge that costs
    a loop a microsecond cannot excuse a protocol that costs fifty.
    """
    found = []
    for half, time in sorted(times.items()):
        size = 2 * half
        if size not in times or time <= 0:
            continue
        excess = cache_excess(loops, size)
        found.append(Doubling(size, times[size] / time, (times[size] - passes * excess) / time))
    return found


def number(value: float | None) -> str:
    """Three significant digits, without an exponent."""
    if value is None:
        return "–"
    rounded = float(f"{value:.3g}")
    if abs(rounded) >= 100:
        return f"{value:,.0f}"
    return f"{rounded:#.3g}" if abs(rounded) >= 0.001 else "0"


def byte_size(count: float) -> str:
    for unit, scale in (("MiB", 1 << 20), ("KiB", 1 << 10)):
        if count >= scale:
            return f"{count / scale:g} {unit}"
    return f"{count:g} B"
