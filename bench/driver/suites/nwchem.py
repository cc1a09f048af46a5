"""Whole jobs of conda-forge's NWChem: each build on its own runtime, and the first on ofishim."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from ..arithmetic import geometric_mean, ratio
from ..figures import Figures, parse
from ..findings import Check, Findings, Speedup, Suite, at_least, check_each, figure_table
from ..model import Figure, Job, Placement, Role, Runtime, Setup

INPUTS = sorted((Path(__file__).parents[3] / "examples/nwchem").glob("*.nw"))
EXPECTED = re.compile(r"^#.* energy (-?[\d.]+\d)")
ENERGY = re.compile(
    r"(?:Total DFT energy|(?:CCSD total|CCSD\(T\) total|Excitation) energy / hartree) += +(\S+)"
)
TOLERANCE = 1e-6
# Between hosts, the coupled-cluster jobs run on these.
LINKS = {"10gbit": " at 10 Gbit/s", "1gbit": " at 1 Gbit/s"}


def reader(source: Path) -> Callable[[str], list[Figure]]:
    """A job gives its time only if its energy is the one in the input's first line."""
    (expected,) = map(float, EXPECTED.findall(source.read_text()))

    def read(text: str) -> list[Figure]:
        energies = ENERGY.findall(text)
        if not energies or abs(float(energies[-1]) - expected) > TOLERANCE:
            return []
        return [Figure(source.stem, float(parse(text).notes["elapsed"]), "s")]

    return read


def _job(setup: Setup, runtime: Runtime, build: Runtime, placement: Placement, source: Path) -> Job:
    prefix = build.programs.parent
    command = [str(build.programs / "nwchem"), str(source)]
    if runtime.role is Role.OURS:
        command = [*setup.ofishim_run, *command]
    basis = ("NWCHEM_BASIS_LIBRARY", f"{prefix}/share/nwchem/libraries/")
    return Job(
        runtime,
        placement,
        command[0],
        tuple(command[1:]),
        placement.spread(2),
        environment=(("OMP_NUM_THREADS", "1"), ("OFISHIM_REPEATED_GETS", "auto"), basis),
        read=reader(source),
        mpi_prefix=prefix,
    )


def _alone(build: Runtime) -> Runtime:
    """That build on one rank, which shows what the second rank gains."""
    return replace(build, name=f"one rank ({build.name})")


def jobs(setup: Setup, placement: Placement) -> list[Job]:
    first = setup.nwchems[:1]
    pairs = [(build, build) for build in setup.nwchems]
    pairs += [(ours, build) for ours in setup.ours(placement)[:1] for build in first]
    found = [_job(setup, *pair, placement, source) for source in INPUTS for pair in pairs]
    if placement is Placement.ONE_HOST:
        found += [
            replace(_job(setup, _alone(build), build, placement, source), ranks=(1,))
            for source in INPUTS
            for build in first
        ]
    else:
        clusters = [job for job in found if "ccsd" in Path(job.arguments[-1]).name]
        found = [job for job in found if job not in clusters] + [
            replace(job, link_rate=rate, suffix=suffix, once=rate == "1gbit")
            for job in clusters
            for rate, suffix in LINKS.items()
        ]
    return found


def assess(setup: Setup, figures: Figures) -> Findings:
    findings = Findings()
    for placement in setup.placements:
        for ours in setup.ours(placement)[:1]:
            runtimes = [ours, *setup.nwchems]
            rows = figures.rows(placement, runtimes)
            table = figure_table("NWChem's whole job on two ranks", figures, placement, runtimes)
            for alone in map(_alone, setup.nwchems[:1]):
                table.columns[alone.name] = [
                    figures.best(Placement.ONE_HOST, alone, row.split()[0]) for row in rows
                ]
            findings.tables.append(table)
            findings.headline_tables.append(table)
            gains = {
                row: ratio(
                    figures.fastest(placement, setup.nwchems, row),
                    figures.best(placement, ours, row),
                )
                for row in rows
            }
            mean = geometric_mean(gains.values())
            findings.speedups.append(Speedup("NWChem", placement, ours, gains))
            findings.checks += [
                Check("Speed-up of NWChem: mean", placement, ours, at_least(1.4), mean),
                check_each("Speed-up of NWChem: each job", placement, ours, at_least(1.1), gains),
            ]
            linked = {row: gain for row, gain in gains.items() if row.endswith("Gbit/s")}
            if linked:
                name = "Speed-up of coupled cluster on links"
                mean = geometric_mean(linked.values())
                findings.checks += [
                    Check(f"{name}: mean", placement, ours, at_least(2), mean),
                    check_each(f"{name}: each job", placement, ours, at_least(1.5), linked),
                ]
    return findings


SUITE = Suite("nwchem", "NWChem", jobs, assess)
