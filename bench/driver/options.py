"""The command line, and what it selects."""

import argparse
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from .discovery import UsageError
from .model import Runtime
from .suites import SUITES

FULL_REPEATS = 3
Item = TypeVar("Item")


def _words(text: str) -> list[str]:
    return text.lower().replace(",", " ").split()


def _positive(text: str) -> int:
    if not text.strip().isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _absolute(text: str) -> Path:
    return Path(text).expanduser().absolute()


def _named_path(text: str) -> tuple[str, Path]:
    name, _, path = text.partition("=")
    return name, Path(path)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="make bench", description="Lists are separated by commas or spaces; empty means all."
    )
    add = parser.add_argument
    add("--build", type=_absolute, required=True, help="the build folder")
    add("--mpiexec", default="mpiexec", help="Open MPI's launcher")
    add("--peers", nargs="*", default=[], help="the other ARMCI runtimes that were built")
    add("--fabrics", nargs="*", default=[], type=_absolute, help="folders of other libfabrics")
    add("--nwchems", nargs="*", default=[], type=_absolute, help="conda environments with NWChem")
    add("--mpis", nargs="*", default=[], type=_named_path, help="NAME=LAUNCHER of each MPI")
    add("--ucx", type=_absolute, help="a prefix with bin/ucx_perftest; by default, the path's")
    add("--suites", default="", type=_words, help=", ".join(suite.name for suite in SUITES))
    add("--runtimes", default="", type=_words, help="ours, peers, floors, names or versions")
    add("--placements", default="", type=_words, help="one-host, two-hosts")
    add("--rows", default="", type=str, help="parts of the names of rows")
    add("--repeats", default=FULL_REPEATS, type=_positive)
    add("--timeout", default=10, type=_positive, help="seconds of silence that count as a hang")
    add("--wrap", default="", type=shlex.split, help="a command to run each rank under")
    add("--output", type=_absolute, help="a folder for the results")
    options = parser.parse_args()
    options.rows = ",".join(options.rows.replace(",", " ").split())
    return options


def runtime_names(runtime: Runtime) -> list[str]:
    """`ofishim 2.6` answers to ours, ofishim, 2.6 and ofishim-2.6."""
    if runtime.mpi:
        return [runtime.role.value, runtime.mpi.key]
    return [runtime.role.value, *runtime.name.split(), runtime.name.replace(" ", "-")]


def select(
    kind: str, items: Sequence[Item], words: list[str], names: Callable[[Item], list[str]]
) -> list[Item]:
    valid = dict.fromkeys(name.lower() for item in items for name in names(item))
    if unknown := [word for word in words if word not in valid]:
        raise UsageError(f"there is no {kind} {unknown[0]!r}; choose from {', '.join(valid)}")
    return [item for item in items if not words or any(n.lower() in words for n in names(item))]
