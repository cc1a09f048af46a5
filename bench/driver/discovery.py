"""Finding out what each libfabric and ARMCI library is, by running it."""

import os
import re
import subprocess
from dataclasses import replace
from pathlib import Path

from .figures import parse
from .launch import Launcher
from .model import Fabric, Job, Placement, Role, Runtime


class UsageError(Exception):
    """The run cannot start as it was asked for."""


def describe_fabric(programs: Path, folder: Path | None) -> Fabric:
    environment = os.environ | ({"LD_LIBRARY_PATH": str(folder)} if folder else {})
    answer = subprocess.run(
        [programs / "fabric_floor", "describe"],
        env=environment,
        capture_output=True,
        text=True,
        check=False,
    )
    notes = parse(answer.stdout).notes
    if "libfabric" not in notes:
        raise UsageError(f"cannot load the libfabric of {folder or 'the system'}: {answer.stderr}")
    library = Path(notes["libfabric"])
    if folder and library != (folder / "libfabric.so.1").resolve():
        raise UsageError(f"{folder} holds no libfabric.so.1")
    return Fabric(notes["version"], notes["provider"], library, folder)


def list_runtimes(programs: Path, peers: list[str], fabric_folders: list[Path]) -> list[Runtime]:
    fabrics = [describe_fabric(programs, folder) for folder in [None, *fabric_folders]]
    runtimes = [
        *(Runtime(f"ofishim {f.version}", Role.OURS, programs / "ofishim", f) for f in fabrics),
        *(Runtime(name, Role.PEER, programs / name) for name in peers),
        *(Runtime(f"libfabric {f.version}", Role.FLOOR, programs, f) for f in fabrics),
        Runtime("loops", Role.FLOOR, programs),
    ]
    names = [runtime.name for runtime in runtimes]
    if twice := [name for name in names if names.count(name) > 1]:
        raise UsageError(f"two runtimes would be called {twice[0]}")
    return runtimes


def describe_nwchem(prefix: Path) -> Runtime:
    for package in prefix.glob("conda-meta/nwchem-*.json"):
        if runtime := re.search(r"mpi_(ts|pr)", package.name):
            return Runtime(runtime[0], Role.PEER, prefix / "bin", spare_rank=runtime[1] == "pr")
    raise UsageError(f"{prefix} holds neither the mpi_ts nor the mpi_pr build of NWChem")


def with_spare_rank_known(runtime: Runtime, launcher: Launcher, logs: Path) -> Runtime:
    """Starts three ranks and sees how many a program gets. A failure shows again in the run."""
    if runtime.role is not Role.PEER:
        return runtime
    job = Job(runtime, Placement.ONE_HOST, "armci_startup", ranks=(3,))
    figures = launcher.run(job, logs / f"probe-{runtime.name}.log").figures
    return replace(runtime, spare_rank=any(f.row == "ranks" and f.value == 2 for f in figures))
