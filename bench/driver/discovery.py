"""Finding out what each libfabric, MPI and ARMCI library is, by running it."""

import os
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

from .figures import parse
from .launch import Launcher
from .model import Fabric, Job, Mpi, Placement, Role, Runtime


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


def identify_mpi(key: str, launcher: Path, version: str) -> Mpi:
    """From what MPI_Get_library_version says. An unknown MPI is taken for one of MPICH's kin."""
    known = re.match(r"(Open MPI|MPICH)\D+((\d+)[.\d]*\d)", version)
    if not known:
        return Mpi(key, key, launcher, None)
    major = int(known[3]) if known[1] == "Open MPI" else None
    return Mpi(key, f"{known[1]} {known[2]}", launcher, major)


def _mpi_runtimes(programs: Path, key: str, launcher: Path) -> list[Runtime]:
    folder = programs / "mpi" / key
    answer = subprocess.run([folder / "mpi_describe"], capture_output=True, text=True, check=False)
    if answer.returncode:
        raise UsageError(f"cannot load the MPI {key}: {answer.stderr}")
    mpi = identify_mpi(key, launcher, parse(answer.stdout).notes.get("mpi", ""))
    return [
        Runtime(f"ofishim on {mpi.name}", Role.OURS, folder, mpi=mpi),
        Runtime(mpi.name, Role.PEER, folder, mpi=mpi),
    ]


def list_runtimes(
    programs: Path, peers: list[str], fabric_folders: list[Path], mpis: list[tuple[str, Path]]
) -> list[Runtime]:
    fabrics = [describe_fabric(programs, folder) for folder in [None, *fabric_folders]]
    runtimes = [
        *(Runtime(f"ofishim {f.version}", Role.OURS, programs / "ofishim", f) for f in fabrics),
        *(Runtime(name, Role.PEER, programs / name) for name in peers),
        *(Runtime(f"libfabric {f.version}", Role.FLOOR, programs, f) for f in fabrics),
        Runtime("loops", Role.FLOOR, programs),
        *(runtime for mpi in mpis for runtime in _mpi_runtimes(programs, *mpi)),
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


def find_ucx(prefix: Path | None) -> Runtime | None:
    """The UCX in `prefix`, or else the one whose ucx_perftest is on the path."""
    perftest = shutil.which("ucx_perftest", path=prefix / "bin" if prefix else None)
    if not perftest:
        if prefix:
            raise UsageError(f"{prefix} has no bin/ucx_perftest")
        return None
    folder, name = Path(perftest).absolute().parent, "UCX"
    if info := shutil.which("ucx_info", path=folder):
        answer = subprocess.run([info, "-v"], capture_output=True, text=True, check=False)
        if version := re.search(r"\d+\.\d+\.\d+", answer.stdout):
            name += f" {version[0]}"
    return Runtime(name, Role.PEER, folder)


def with_spare_rank_known(runtime: Runtime, launcher: Launcher, logs: Path) -> Runtime:
    """Starts three ranks and sees how many a program gets. A failure shows again in the run."""
    if runtime.role is not Role.PEER or runtime.mpi:
        return runtime
    job = Job(runtime, Placement.ONE_HOST, "armci_startup", ranks=(3,))
    figures = launcher.run(job, logs / f"probe-{runtime.name}.log").figures
    return replace(runtime, spare_rank=any(f.row == "ranks" and f.value == 2 for f in figures))
