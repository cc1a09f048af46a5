"""What is run: runtimes, placements and jobs."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path


class Placement(Enum):
    ONE_HOST = "one-host"
    TWO_HOSTS = "two-hosts"

    @property
    def label(self) -> str:
        return self.value.replace("-", " ")

    def spread(self, ranks: int) -> tuple[int, ...]:
        """Ranks on each host, in equal blocks."""
        return (ranks,) if self is Placement.ONE_HOST else (ranks // 2, ranks - ranks // 2)


@dataclass(frozen=True)
class Fabric:
    """One libfabric release."""

    version: str
    provider: str
    library: Path
    folder: Path | None = None  # For LD_LIBRARY_PATH; None for the system's own.


@dataclass(frozen=True)
class Mpi:
    """One MPI, whose own windows ofishim's are compared with."""

    key: str  # As the build calls it.
    name: str  # With its version.
    launcher: Path
    open_mpi: int | None  # The major version, or None for the MPICH family.


class Role(Enum):
    OURS = "ours"
    PEER = "peers"
    FLOOR = "floors"


@dataclass(frozen=True)
class Runtime:
    name: str
    role: Role
    programs: Path  # The folder of the programs that are linked with it.
    fabric: Fabric | None = None
    spare_rank: bool = False  # It keeps one more MPI rank on each host for itself.
    mpi: Mpi | None = None  # It runs plain MPI programs on this MPI, and no ARMCI programs.


@dataclass(frozen=True)
class Figure:
    row: str
    value: float
    unit: str


@dataclass(frozen=True)
class Job:
    """One launch of one program."""

    runtime: Runtime
    placement: Placement
    program: str
    arguments: tuple[str, ...] = ()
    ranks: tuple[int, ...] = ()  # On each host, without spare ones. Empty: a plain process.
    suffix: str = ""  # Added to the names of its rows.
    cores: int | None = None  # Confines the whole job to this many.
    once: bool = False  # Too slow to repeat.
    least_traffic: int = 0  # Bytes that must cross the link, if the program reports no payload.
    environment: tuple[tuple[str, str], ...] = ()
    link_rate: str | None = None  # Of each host's link, as tc writes it.
    # Finds the figures in the output of a program that does not print rows.
    read: Callable[[str], list[Figure]] | None = None
    mpi_prefix: Path | None = None  # Of the Open MPI 5 that the program came with.
    rival: "Job | None" = None  # Runs at the same time, in turns: see support/mpi_rival.h.


@dataclass(frozen=True)
class Setup:
    """What a run has to work with."""

    runtimes: list[Runtime]
    placements: list[Placement]
    build: Path = field(default_factory=Path)
    nwchems: list[Runtime] = field(default_factory=list)  # Packaged builds, on their own runtimes.
    ucx: Runtime | None = None  # Its folder has ucx_perftest.

    def having(self, role: Role) -> list[Runtime]:
        return [runtime for runtime in self.runtimes if runtime.role is role and not runtime.mpi]

    @property
    def ofishim_run(self) -> list[str]:
        return [str(self.build / "bin/ofishim"), "run", "--"]

    @property
    def mpis(self) -> list[Mpi]:
        return list(dict.fromkeys(runtime.mpi for runtime in self.runtimes if runtime.mpi))

    @property
    def peers(self) -> list[Runtime]:
        return self.having(Role.PEER)

    def ours(self, placement: Placement) -> list[Runtime]:
        """ofishim on each libfabric; on one host, where no data goes through it, on the first."""
        everyone = self.having(Role.OURS)
        return everyone[:1] if placement is Placement.ONE_HOST else everyone

    def armci(self, placement: Placement) -> list[Runtime]:
        return self.ours(placement) + self.peers

    @property
    def loops(self) -> Runtime | None:
        return next((floor for floor in self.having(Role.FLOOR) if not floor.fabric), None)

    @property
    def bare_fabrics(self) -> list[Runtime]:
        return [floor for floor in self.having(Role.FLOOR) if floor.fabric]

    def bare_fabric(self, ours: Runtime) -> Runtime | None:
        return next((bare for bare in self.bare_fabrics if bare.fabric == ours.fabric), None)
