"""The order of a run: whole passes, with the runtimes taking turns inside each."""

import re
import time
from dataclasses import dataclass, field, replace
from pathlib import Path

from .figures import Figures, Sample
from .findings import Suite
from .launch import Launcher
from .model import Job, Setup
from .processes import others_running
from .rivals import run_rivals


@dataclass(frozen=True)
class Turn:
    repeat: int
    suite: Suite
    job: Job

    def __str__(self) -> str:
        job = self.job
        ranks = f"{sum(job.ranks)} ranks" if sum(job.ranks) > 2 else ""
        words = [self.suite.name, job.placement.label, job.runtime.name, ranks]
        return ", ".join(filter(None, words))


@dataclass(frozen=True)
class Fault:
    turn: Turn
    reason: str


@dataclass
class Record:
    figures: dict[str, Figures]  # By suite.
    faults: list[Fault] = field(default_factory=list)
    competitors: list[int] = field(default_factory=list)  # Running threads before each job.
    seconds: float = 0
    finished: bool = False


def plan(setup: Setup, suites: list[Suite], repeats: int) -> list[Turn]:
    """A job's repeats lie far apart, and another job goes first each time. Rivals get an odd
    number, so that they have a median."""
    turns = []
    for repeat in range(1, (repeats | 1) + 1):
        for suite in suites:
            for placement in setup.placements:
                jobs = [job for job in suite.jobs(setup, placement) if repeat == 1 or not job.once]
                jobs = [job for job in jobs if repeat <= repeats or job.rival]
                first = (repeat - 1) * len(jobs) // repeats
                turns += [Turn(repeat, suite, job) for job in jobs[first:] + jobs[:first]]
    return turns


def _run_turn(turn: Turn, launcher: Launcher, stem: Path, record: Record) -> list[str]:
    """Adds its figures and faults to `record`, and describes the faults."""
    sides = [turn, replace(turn, job=turn.job.rival)] if turn.job.rival else [turn]
    logs = [Path(f"{stem}-{re.sub(r'[^A-Za-z0-9.]+', '-', str(side))}.log") for side in sides]
    if turn.job.rival:
        outcomes = run_rivals(launcher, [side.job for side in sides], logs)
    else:
        outcomes = [launcher.run(turn.job, logs[0])]
    failures = []
    for side, log, outcome in zip(sides, logs, outcomes):
        for figure in outcome.figures:
            sample = Sample(side.job.placement, side.job.runtime, side.repeat, figure)
            record.figures[side.suite.name].add(sample)
        if outcome.fault:
            record.faults.append(Fault(side, outcome.fault))
            failures.append(f"FAILED: {outcome.fault}; see {log}")
    return failures


def run_turns(turns: list[Turn], launcher: Launcher, logs: Path) -> Record:
    """An interrupt ends the run early, and keeps what it has."""
    record = Record({turn.suite.name: Figures() for turn in turns})
    start = time.monotonic()
    try:
        for index, turn in enumerate(turns, 1):
            began = time.monotonic()
            minutes, seconds = divmod(int(began - start), 60)
            print(
                f"{minutes}:{seconds:02} [{index:3}/{len(turns)}] {turn!s:60}", end="", flush=True
            )
            record.competitors.append(others_running())
            failures = _run_turn(turn, launcher, logs / f"{index:03}", record)
            print(f"{time.monotonic() - began:5.1f} s  {'; '.join(failures) or 'ok'}", flush=True)
        record.finished = True
    except KeyboardInterrupt:
        print(" interrupted")
    record.seconds = time.monotonic() - start
    return record
