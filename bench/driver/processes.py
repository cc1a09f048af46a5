"""Running a command under a time limit, and leaving none of its processes behind."""

import contextlib
import os
import select
import signal
import subprocess
import tempfile
import time
from pathlib import Path
from typing import IO

GRACE_SECONDS = 2
MOST_PATIENCES = 10  # Even for a command that keeps printing.


def others_running() -> int:
    """How many threads beside the caller want a core at this moment."""
    running, _ = Path("/proc/loadavg").read_text().split()[3].split("/")
    return max(0, int(running) - 1)


def _session_members(session: int) -> list[int]:
    members = []
    for entry in Path("/proc").iterdir():
        with contextlib.suppress(OSError, ValueError):
            if os.getsid(int(entry.name)) == session:
                members.append(int(entry.name))
    return members


def _end(process: "subprocess.Popen[bytes]") -> None:
    """Lets a launcher clean up first. Its ranks have process groups of their own."""
    process.terminate()
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(GRACE_SECONDS)
    for member in _session_members(process.pid):
        with contextlib.suppress(ProcessLookupError):
            os.kill(member, signal.SIGKILL)
    process.wait()


def _ends_in_time(ended: int, log: IO[str], patience: float) -> bool:
    start = last_heard = time.monotonic()
    size = 0
    while True:
        # select() sleeps until the process ends, where Popen.wait() would keep waking up.
        if select.select([ended], [], [], 1)[0]:
            return True
        now = time.monotonic()
        if (grown := os.fstat(log.fileno()).st_size) > size:
            size, last_heard = grown, now
        if now - last_heard > patience or now - start > MOST_PATIENCES * patience:
            return False


def run(command: list[str], log: IO[str], patience: float) -> int | None:
    """The exit status, or None if the command printed nothing for `patience` seconds."""
    with tempfile.TemporaryDirectory() as scratch, subprocess.Popen(
        command,
        cwd=scratch,
        stdin=subprocess.DEVNULL,
        stdout=log,
        stderr=log,
        start_new_session=True,
    ) as process:
        ended = os.pidfd_open(process.pid)
        try:
            return process.wait() if _ends_in_time(ended, log, patience) else None
        finally:
            os.close(ended)
            _end(process)
