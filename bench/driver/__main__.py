"""`make bench`. It fails if a job of ofishim or of a floor does, but not for a missed target."""

import argparse
import importlib.util
import shutil
import signal
import sys
from pathlib import Path

from . import report
from .discovery import UsageError, describe_nwchem, find_ucx, list_runtimes, with_spare_rank_known
from .findings import Findings, Suite
from .launch import Launcher, hosts_obstacle
from .model import Placement, Role, Setup
from .options import FULL_REPEATS, parse_options, runtime_names, select
from .schedule import run_turns, plan
from .suites import HEADLINE_SUITES, SUITES


def _gaps(options: argparse.Namespace) -> list[str]:
    """What the run that was asked for leaves out of the figures that the manual's page shows."""
    lists = {name: getattr(options, name) for name in ("suites", "runtimes", "placements")}
    if all(suite.name in options.suites for suite in HEADLINE_SUITES):
        del lists["suites"]
    gaps = [f"only the {name} {', '.join(words)}" for name, words in lists.items() if words]
    if options.rows:
        gaps.append(f"only the rows {options.rows}")
    if options.wrap:
        gaps.append(f"each rank ran under {options.wrap[0]}")
    return gaps


def _clear(folder: Path) -> Path:
    """Removes an earlier run's results and nothing else. Returns the folder for logs."""
    reports = ("summary.md", "figures.md", "report.md", "samples.csv", "targets.csv")
    for pattern in (*reports, "logs/*.log"):
        for stale in folder.glob(pattern):
            stale.unlink()
    for suite in SUITES:
        (folder / f"{suite.name}.svg").unlink(missing_ok=True)
    (folder / "logs").mkdir(parents=True, exist_ok=True)
    return folder / "logs"


def _draw(setup: Setup, findings: dict[Suite, Findings], folder: Path) -> bool:
    if importlib.util.find_spec("matplotlib") is None:
        print(f"bench: no plots, since {sys.executable} has no matplotlib", file=sys.stderr)
        return False
    from .plots import draw

    for found in findings.values():
        for plot in found.plots:
            draw(setup, plot, folder)
    return True


def main() -> int:
    options = parse_options()
    programs = options.build / "bench"
    suites = select("suite", SUITES, options.suites, lambda suite: [suite.name])
    placements = select(
        "placement", list(Placement), options.placements, lambda p: [p.value, p.value.split("-")[0]]
    )
    runtimes = list_runtimes(programs, options.peers, options.fabrics, options.mpis)
    ucx = find_ucx(options.ucx)
    chosen = select("runtime", runtimes + ([ucx] if ucx else []), options.runtimes, runtime_names)
    runtimes = [runtime for runtime in chosen if runtime != ucx]
    if not shutil.which(options.mpiexec):
        raise UsageError(f"cannot find Open MPI's launcher, {options.mpiexec}")

    gaps = _gaps(options)
    # A quick run for tuning must not replace the results of a full one.
    is_full = not gaps and not options.suites and options.repeats >= FULL_REPEATS
    folder = options.output or programs / ("results" if is_full else "partial")
    logs = _clear(folder)
    if Placement.TWO_HOSTS in placements and (obstacle := hosts_obstacle()):
        placements.remove(Placement.TWO_HOSTS)
        gaps.append(f"nothing ran on two hosts ({obstacle})")
    launcher = Launcher(options.mpiexec, options.rows, options.wrap, options.timeout)
    runtimes = [with_spare_rank_known(runtime, launcher, logs) for runtime in runtimes]
    nwchems = list(map(describe_nwchem, options.nwchems))
    setup = Setup(runtimes, placements, options.build, nwchems, ucx if ucx in chosen else None)

    record = run_turns(plan(setup, suites, options.repeats), launcher, logs)
    if not record.faults and not any(figures.samples for figures in record.figures.values()):
        raise UsageError("; ".join(["nothing was measured", *gaps]))
    if not record.finished:
        gaps.append("it was interrupted")
    findings = {
        suite: suite.assess(setup, record.figures[suite.name])
        for suite in suites
        if suite.name in record.figures
    }
    report.write_csv(folder, record, findings)
    conditions = report.conditions(setup, record, options.repeats, gaps)
    figures = "\n\n".join(report.sections(record, findings, _draw(setup, findings, folder)))
    whole = "\n\n".join([figures, report.targets(findings), conditions])
    (folder / "summary.md").write_text(f"{conditions}\n\n{report.headlines(findings)}\n")
    (folder / "figures.md").write_text(figures + "\n")
    (folder / "report.md").write_text(whole + "\n")
    print("", whole, f"Results: {folder}", sep="\n\n")
    ours_failed = any(fault.turn.job.runtime.role is not Role.PEER for fault in record.faults)
    return int(ours_failed or not record.finished)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(main())
    except UsageError as error:
        sys.exit(f"bench: {error}")
    except KeyboardInterrupt:
        sys.exit("bench: interrupted")
