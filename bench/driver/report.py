"""A run as Markdown and as CSV."""

import csv
import os
import platform
import re
import statistics
from collections import Counter
from pathlib import Path

from .arithmetic import geometric_mean, number
from .findings import Check, Findings, Speedup, Suite, Table
from .launch import usable_cores
from .model import Setup
from .schedule import Record

MPI_PREFIXES = ("OMPI_MCA_", "MPIR_CVAR_", "UCX_")
TUNING_PREFIXES = ("OFISHIM_", "FI_", "COMEX_", "ARMCI_", "BENCH_THREADS", *MPI_PREFIXES)
FAULTS_TITLE = "Jobs that failed"


def markdown_table(header: list[str], rows: list[list[str]], numeric: range) -> str:
    """Padded, so that it reads as well on a terminal."""
    widths = [max(3, *(len(row[i]) for row in [header, *rows])) for i in range(len(header))]
    rule = ["-" * (w - 1) + (":" if i in numeric else "-") for i, w in enumerate(widths)]

    def line(cells: list[str]) -> str:
        padded = (
            cell.rjust(widths[i]) if i in numeric else cell.ljust(widths[i])
            for i, cell in enumerate(cells)
        )
        # Padding a last column of long remarks would only make every line wrap.
        return "| " + " | ".join(padded).rstrip() + " |"

    if len(header) - 1 not in numeric:
        rule[-1] = "---"
    return "\n".join(map(line, [header, rule, *rows]))


def _figure_table(table: Table) -> str | None:
    columns = {name: c for name, c in table.columns.items() if any(v is not None for v in c)}
    if not columns:
        return None
    rows = [[row, *(number(c[i]) for c in columns.values())] for i, row in enumerate(table.rows)]
    body = markdown_table(["", *columns], rows, range(1, len(columns) + 1))
    return f"{table.title}:\n\n{body}"


def _check_cells(check: Check) -> list[str]:
    value = "–" if check.value is None else number(check.value) + check.limit.unit
    where = f"{check.placement.label}, {check.runtime.name}"
    return [check.target, where, str(check.limit), value, check.verdict.value, check.detail]


def machine() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return f"{len(usable_cores())} cores of {model[1] if model else platform.machine()}"


def conditions(setup: Setup, record: Record, repeats: int, gaps: list[str]) -> str:
    fabrics = dict.fromkeys(runtime.fabric for runtime in setup.runtimes)
    providers = ", ".join(f"{f.version} (`{f.provider}`)" for f in fabrics if f)
    peers = ", ".join(p.name + (" (a spare rank on each host)" * p.spare_rank) for p in setup.peers)
    mpis = ", ".join(mpi.name for mpi in setup.mpis)
    tuning = [f"`{k}={v}`" for k, v in sorted(os.environ.items()) if k.startswith(TUNING_PREFIXES)]
    usual = "the defaults, except that timing loops keep no copies of their gets"
    lines = [
        f"Machine: {machine()}.",
        "Network: TCP between network namespaces of that machine, which share those cores.",
        f"libfabric: {providers or 'none'}. ofishim's columns are named after it.",
        f"Other runtimes: {peers or 'none'}.",
        f"MPIs whose own windows and messages are compared: {mpis or 'none'}.",
        f"`ucx_perftest`: {setup.ucx.name if setup.ucx else 'none'}.",
        f"Settings: {'**not the defaults**: ' + ', '.join(tuning) if tuning else usual}.",
        f"Each figure is the best of {repeats}, or the median for jobs that take turns.",
        f"The run took {record.seconds:.0f} s.",
    ]
    spreads = [spread for figures in record.figures.values() for spread in figures.spreads()]
    if spreads and repeats > 1:
        typical = statistics.median(spreads) - 1
        lines.append(f"Noise: a typical figure's worst sample is {typical:.0%} above its best.")
    if record.competitors and (load := statistics.mean(record.competitors)) >= 1:
        lines.append(
            f"**The machine was busy**: between jobs, {load:.1f} other threads were running on "
            "average. That slows runtimes that spin far more than those that sleep."
        )
    if gaps:
        lines.append(f"**This run is partial**: {'; '.join(gaps)}.")
    return "\n".join(f"- {line}" for line in lines)


def _faults(record: Record) -> str:
    counted = Counter((str(fault.turn), fault.reason) for fault in record.faults)
    rows = [[turn, str(count), reason] for (turn, reason), count in counted.items()]
    return markdown_table(["Job", "Times", "What happened"], rows, range(1, 2))


def sections(record: Record, findings: dict[Suite, Findings], plotted: bool) -> list[str]:
    """Each suite's tables and plots. Each names its machine, since the manual mixes runs."""
    parts = []
    for suite, found in findings.items():
        body = [text for table in found.tables if (text := _figure_table(table))]
        body += [f"![{suite.title}]({plot.name}.svg)" for plot in found.plots if plotted]
        if body:
            parts.append("\n\n".join([f"### {suite.title}", f"On {machine()}.", *body]))
    if record.faults:
        parts.append(f"### {FAULTS_TITLE}\n\n{_faults(record)}")
    return parts


def _speedup_cells(speedup: Speedup) -> list[str] | None:
    known = sorted((gain, row) for row, gain in speedup.gains.items() if gain)
    if not known:
        return None
    worst, worst_row = known[0]
    return [
        speedup.benchmark,
        f"{speedup.placement.label}, {speedup.runtime.name}",
        f"{number(geometric_mean(speedup.gains.values()))}x",
        f"{number(worst)}x",
        f"`{worst_row}`",
        f"{sum(gain < 1 for gain, _ in known)} of {len(known)}",
    ]


def headlines(findings: dict[Suite, Findings]) -> str:
    """The comparisons with other runtimes, for the manual's page."""
    speedups = (speedup for found in findings.values() for speedup in found.speedups)
    rows = [cells for speedup in speedups if (cells := _speedup_cells(speedup))]
    header = ["Benchmark", "Where", "Mean", "Worst", "Worst row", "Rows below 1x"]
    table = markdown_table(header, rows, range(2, 4))
    parts = [f"Speed-up over the fastest other runtime:\n\n{table}"] if rows else []
    tables = (table for found in findings.values() for table in found.headline_tables)
    return "\n\n".join([*parts, *filter(None, map(_figure_table, tables))])


def targets(findings: dict[Suite, Findings]) -> str:
    checks = [check for found in findings.values() for check in found.checks]
    header = ["Target", "Where", "Limit", "Measured", "Verdict", "Rows"]
    table = markdown_table(header, list(map(_check_cells, checks)), range(2, 4))
    counts = Counter(check.verdict.value.strip("*") for check in checks)
    total = ", ".join(f"{count} {verdict}" for verdict, count in counts.items())
    return "### Targets\n\n" + (f"{table}\n\n{total}." if checks else "None apply.")


def write_csv(folder: Path, record: Record, findings: dict[Suite, Findings]) -> None:
    with (folder / "samples.csv").open("w", newline="") as file:
        out = csv.writer(file, lineterminator="\n")
        out.writerow(["suite", "placement", "runtime", "repeat", "row", "value", "unit"])
        for suite, figures in record.figures.items():
            for sample in figures.samples:
                figure = sample.figure
                who = [suite, sample.placement.value, sample.runtime.name, sample.repeat]
                out.writerow([*who, figure.row, figure.value, figure.unit])
    with (folder / "targets.csv").open("w", newline="") as file:
        out = csv.writer(file, lineterminator="\n")
        out.writerow(["target", "placement", "runtime", "limit", "value", "verdict", "rows"])
        for check in (check for found in findings.values() for check in found.checks):
            where = [check.target, check.placement.value, check.runtime.name, check.limit]
            out.writerow([*where, check.value, check.verdict.name.lower(), check.detail])
