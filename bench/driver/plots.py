"""SVG plots, drawn with matplotlib."""

from pathlib import Path
from typing import Any

import matplotlib  # type: ignore[import]
from matplotlib.figure import Figure  # type: ignore[import]
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator  # type: ignore[import]

from .arithmetic import byte_size, number
from .findings import Curves, Ratios
from .model import Role, Runtime, Setup

# Colours that stay apart for colour-blind readers.
COLOURS = {
    Role.OURS: ["#0033a0", "#3fa9f5", "#7a5cff"],
    Role.PEER: ["#d55e00", "#e69f00", "#009e73", "#cc79a7", "#8c6d31"],
    Role.FLOOR: ["#555555"],
}
# Text stays text, and the same figures give the same file.
STYLE = {"svg.fonttype": "none", "svg.hashsalt": "ofishim", "font.size": 10}
BAR_LABEL = {"xytext": (3, 0), "textcoords": "offset points", "va": "center", "fontsize": 8}


def _colour(setup: Setup, runtime: Runtime) -> str:
    colours = COLOURS[runtime.role]
    return colours[setup.having(runtime.role).index(runtime) % len(colours)]


def _add_legend(figure: Any) -> None:
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries.update(zip(labels, handles))
    labels = sorted(entries, key=lambda label: not label.startswith("ofishim"))
    handles = [entries[label] for label in labels]
    figure.legend(handles, labels, loc="upper center", ncol=len(labels), frameon=False)
    figure.tight_layout(rect=(0, 0, 1, 1 - 0.3 / figure.get_figheight()))


def _draw_curves(setup: Setup, plot: Curves) -> Any:
    figure = Figure(figsize=(11, 0.6 + 3.3 * len(plot.grid)))
    grid = figure.subplots(len(plot.grid), len(plot.grid[0]), sharey="row", squeeze=False)
    for titles, row in zip(plot.grid, grid):
        row[0].set_ylabel("µs per call")
        for title, axes in zip(titles, row):
            for runtime, curve in plot.panels[title].items():
                ours = runtime.role is Role.OURS
                axes.plot(
                    *zip(*sorted(curve.items())),
                    label=runtime.name,
                    color=_colour(setup, runtime),
                    linestyle="--" if runtime.role is Role.FLOOR else "-",
                    linewidth=2 if ours else 1.1,
                    zorder=3 if ours else 2,
                )
            axes.set(title=title, xlabel=plot.x_label, yscale="log")
            axes.set_xscale("log", base=2)
            axes.xaxis.set_major_locator(LogLocator(base=32))
            axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: byte_size(x)))
            axes.yaxis.set_major_formatter(FuncFormatter(lambda y, _: f"{y:,.10g}"))
            axes.xaxis.set_minor_locator(NullLocator())
            axes.yaxis.set_minor_locator(NullLocator())
            axes.grid(color="#dddddd")
    return figure


def _draw_ratios(setup: Setup, plot: Ratios) -> Any:
    series = [values for panel in plot.panels.values() for values in panel.values()]
    rows = list(dict.fromkeys(row for values in series for row in values))
    figure = Figure(figsize=(11, 1.5 + 0.36 * len(rows)))
    grid = figure.subplots(1, len(plot.panels), sharey=True, squeeze=False)[0]
    for (title, panel), axes in zip(plot.panels.items(), grid):
        height = 0.8 / len(panel)
        for index, (runtime, values) in enumerate(panel.items()):
            known = {rows.index(row): value for row, value in values.items() if value}
            places = [place - 0.4 + (index + 0.5) * height for place in known]
            lengths = [value - 1 for value in known.values()]
            colour = _colour(setup, runtime)
            axes.barh(places, lengths, height, left=1, color=colour, label=runtime.name)
            for place, value in zip(places, known.values()):
                axes.annotate(number(value), (max(value, 1), place), **BAR_LABEL)
        shown = [value for values in panel.values() for value in values.values() if value]
        axes.set_xscale("log", base=2)
        axes.set(title=title, xlabel=plot.x_label)
        axes.set_xlim(min([1.0, *shown]) / 1.3, max([2.0, *shown]) * 1.6)
        axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:g}x"))
        axes.axvline(1, color="black", linewidth=1)
    grid[0].set_yticks(range(len(rows)), rows)
    grid[0].set_ylim(len(rows) - 0.5, -0.5)
    return figure


def draw(setup: Setup, plot: Curves | Ratios, folder: Path) -> None:
    with matplotlib.rc_context(STYLE):
        figure = (
            _draw_curves(setup, plot) if isinstance(plot, Curves) else _draw_ratios(setup, plot)
        )
        _add_legend(figure)
        figure.savefig(folder / f"{plot.name}.svg", metadata={"Date": None, "Creator": None})
