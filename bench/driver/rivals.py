"""Running a job in turns with its rival, as bench/support/mpi_rival.h describes."""

import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from threading import Lock

from .launch import Launcher, Outcome
from .model import Job

SIDES = ("a", "b")


def run_rivals(launcher: Launcher, jobs: list[Job], logs: list[Path]) -> list[Outcome]:
    """The first job is given longer, so that it outlasts a rival that hangs in its turn."""
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(1) as pool:
        folder, removing = Path(scratch), Lock()
        for rank in range(sum(jobs[0].ranks)):
            for side in SIDES:
                os.mkfifo(folder / f"{side}{rank}")

        def run(index: int) -> Outcome:
            stems = [str(folder / SIDES[which]) for which in (index, 1 - index)]
            settings = tuple(zip(("BENCH_TURN_FROM", "BENCH_TURN_TO"), stems))
            job = replace(jobs[index], environment=jobs[index].environment + settings)
            patient = replace(launcher, timeout=launcher.timeout * (3 - index))
            try:
                return patient.run(job, logs[index])
            finally:
                # If this job never opened them, the other one would wait for ever.
                with removing:
                    for fifo in folder.iterdir():
                        both_ends = os.open(fifo, os.O_RDWR)
                        fifo.unlink()
                        os.close(both_ends)

        second = pool.submit(run, 1)
        return [run(0), second.result()]
