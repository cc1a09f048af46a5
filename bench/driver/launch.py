"""Launching one job, and deciding whether its figures can be trusted."""

import os
import re
import shlex
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from . import processes
from .figures import Output, parse
from .model import Figure, Job, Placement, Role
from .mpiexec import mpiexec_command

WITH_HOSTS = Path(__file__).parents[2] / "test/harness/with-hosts"
# The counters go away with the hosts, so they are printed from inside.
THEN_PRINT_COUNTERS = '"$@"; status=$?; cat /proc/net/dev; exit $status'
# As the programs here and the Global Arrays example say it.
WRONG_DATA = re.compile(r"\w+: wrong data|wrong=[1-9]\d*")
RANKS_PER_TIMEOUT = 8  # Larger jobs take longer to start.
NWCHEM_TIMEOUTS = 6
FIRST_HOST_LINK = re.compile(r"^ *port1: *(\d+)(?: +\d+){7} +(\d+)", re.MULTILINE)


@dataclass(frozen=True)
class Outcome:
    figures: list[Figure]
    fault: str | None


def hosts_obstacle() -> str | None:
    """Why there can be no test hosts here."""
    probe = subprocess.run([WITH_HOSTS, "--probe"], capture_output=True, text=True, check=False)
    return probe.stdout.strip() if probe.returncode else None


def usable_cores() -> list[int]:
    return sorted(os.sched_getaffinity(0))


def link_bytes(text: str) -> int | None:
    counters = FIRST_HOST_LINK.search(text)
    return int(counters[1]) + int(counters[2]) if counters else None


def _distrust(job: Job, text: str, output: Output) -> str | None:
    if wrong := WRONG_DATA.search(text):
        return wrong[0]
    loaded = output.notes.get("libfabric")
    if job.runtime.fabric and loaded and Path(loaded) != job.runtime.fabric.library:
        return f"ran on {Path(loaded).name}, not on {job.runtime.fabric.library.name}"
    crossed = link_bytes(text)
    needed = max(output.payload, job.least_traffic)
    if crossed is not None and crossed < needed:
        return f"only {crossed:,} of {needed:,} bytes crossed the link"
    return None


def judge(job: Job, text: str, status: int | None) -> Outcome:
    """A peer that fails keeps the rows that it finished and checked. ofishim keeps none."""
    output = parse(text)
    if reason := _distrust(job, text, output):
        return Outcome([], reason)
    found = job.read(text) if job.read else output.figures
    figures = [Figure(one.row + job.suffix, one.value, one.unit) for one in found]
    if status == 0:
        if len(job.ranks) > 1 and link_bytes(text) is None:
            return Outcome([], "the link's counters are missing")
        return Outcome(figures, "printed no result" if job.read and not figures else None)
    fault = "hung" if status is None else f"ended with status {status}"
    if figures:
        fault += f" after {figures[-1].row}"
    return Outcome(figures if job.runtime.role is Role.PEER else [], fault)


@dataclass(frozen=True)
class Launcher:
    mpiexec: str
    rows: str
    wrapper: list[str]
    timeout: float

    def _program(self, job: Job) -> list[str]:
        # A timing loop gets the same bytes each time, and they must really travel.
        environment = {"BENCH_ROWS": self.rows, "OFISHIM_REPEATED_GETS": "off"}
        environment |= dict(job.environment)
        fabric = job.runtime.fabric
        if fabric and fabric.folder:
            environment["LD_LIBRARY_PATH"] = str(fabric.folder)
        if fabric and job.runtime.role is Role.FLOOR and job.placement is Placement.ONE_HOST:
            environment |= {"FI_TCP_IFACE": "lo", "FI_NET_IFACE": "lo"}
        settings = [f"{name}={value}" for name, value in environment.items()]
        program = str(job.runtime.programs / job.program)
        return ["env", *settings, *self.wrapper, program, *job.arguments]

    def command(self, job: Job) -> list[str]:
        command = self._program(job)
        if job.ranks:
            command = mpiexec_command(job, self.mpiexec, job.cores or len(usable_cores())) + command
        if len(job.ranks) > 1:
            hosts = [str(WITH_HOSTS), str(len(job.ranks))]
            if job.link_rate:
                hosts = ["env", f"LINK_RATE={job.link_rate}", *hosts]
            command = [*hosts, "sh", "-c", THEN_PRINT_COUNTERS, "sh", *command]
        if job.cores:
            cores = ",".join(map(str, usable_cores()[: job.cores]))
            command = ["taskset", "--cpu-list", cores, *command]
        return command

    def run(self, job: Job, log_path: Path) -> Outcome:
        command = self.command(job)
        with log_path.open("w") as log:
            print("$", shlex.join(command), file=log, flush=True)
            timeouts = NWCHEM_TIMEOUTS if job.mpi_prefix else sum(job.ranks) / RANKS_PER_TIMEOUT
            patience = self.timeout * max(1, timeouts)
            start = time.monotonic()
            status = processes.run(command, log, patience)
            print(f"\n#elapsed {time.monotonic() - start:.3f}", file=log)
        return judge(job, log_path.read_text(errors="replace"), status)
