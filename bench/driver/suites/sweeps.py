"""Put, get and accumulate over doubling sizes and row widths, in search of cliffs."""

from dataclasses import dataclass

from ..arithmetic import byte_size, doublings, geometric_mean, number
from ..figures import Figures
from ..findings import Check, Curves, Findings, Suite, Table, at_most, check_each, speedups
from ..model import Job, Placement, Runtime, Setup

OPERATIONS = ["put", "get", "acc"]
SMALLEST = 8
CLIFF = at_most(2.5)
# Between hosts the data is copied into the kernel and out again.
PASSES = {Placement.ONE_HOST: 1, Placement.TWO_HOSTS: 2}


@dataclass(frozen=True)
class Sweep:
    name: str
    axis: str
    largest: int

    @property
    def sizes(self) -> list[int]:
        return [SMALLEST << shift for shift in range((self.largest // SMALLEST).bit_length())]

    def jobs(self, setup: Setup, placement: Placement) -> list[Job]:
        found = [
            Job(runtime, placement, "armci_transfers", (self.name,), placement.spread(2))
            for runtime in setup.armci(placement)
        ]
        if setup.loops and placement is setup.placements[0]:
            found.append(Job(setup.loops, Placement.ONE_HOST, "plain_loops", (self.name,)))
        return found

    def curve(
        self, figures: Figures, placement: Placement, runtime: Runtime | None, operation: str
    ) -> dict[int, float]:
        times = {n: figures.best(placement, runtime, f"{operation}_{n}") for n in self.sizes}
        return {size: time for size, time in times.items() if time}

    def check(self, setup: Setup, figures: Figures, placement: Placement, ours: Runtime) -> Check:
        steps: dict[str, float | None] = {}
        edges = []
        for operation in OPERATIONS:
            times = self.curve(figures, placement, ours, operation)
            loops = self.curve(figures, Placement.ONE_HOST, setup.loops, operation)
            for step in doublings(times, loops, PASSES[placement]):
                name = f"{operation} {byte_size(step.size)}"
                steps[name] = step.net
                if CLIFF.allows(step.net) and not CLIFF.allows(step.raw):
                    edges.append(f"{name} {number(step.raw)}")
        complete = len(steps) == len(OPERATIONS) * (len(self.sizes) - 1)
        remark = f"cache edges: {', '.join(edges)}" if edges else ""
        target = f"Time for twice the {self.axis}"
        return check_each(target, placement, ours, CLIFF, steps, complete, remark)

    def summary(self, setup: Setup, figures: Figures, placement: Placement) -> Table:
        title = f"Speed-up over the fastest other runtime, {placement.label}"
        table = Table(title, OPERATIONS)
        for ours in setup.ours(placement):
            means = table.columns[f"{ours.name}: mean"] = []
            lowest = table.columns[f"{ours.name}: lowest"] = []
            for operation in OPERATIONS:
                rows = (f"{operation}_{size}" for size in self.sizes)
                gains = speedups(figures, placement, ours, setup.peers, rows).values()
                means.append(geometric_mean(gains))
                lowest.append(min(filter(None, gains), default=None))
        return table

    def plot(self, setup: Setup, figures: Figures) -> Curves:
        plot = Curves(self.name, self.axis, [], {})
        for placement in setup.placements:
            shown = setup.armci(placement) + ([setup.loops] if setup.loops else [])
            plot.grid.append([f"{operation}, {placement.label}" for operation in OPERATIONS])
            for operation, title in zip(OPERATIONS, plot.grid[-1]):
                curves = {r: self.curve(figures, placement, r, operation) for r in shown}
                plot.panels[title] = {runtime: curve for runtime, curve in curves.items() if curve}
        return plot

    def assess(self, setup: Setup, figures: Figures) -> Findings:
        findings = Findings(plots=[self.plot(setup, figures)] if figures.samples else [])
        for placement in setup.placements:
            findings.tables.append(self.summary(setup, figures, placement))
            for ours in setup.ours(placement):
                findings.checks.append(self.check(setup, figures, placement, ours))
        return findings

    def suite(self, title: str) -> Suite:
        return Suite(self.name, title, self.jobs, self.assess)


SIZES = Sweep("sizes", "size", 64 << 20).suite("Contiguous transfers of 8 B to 64 MiB")
WIDTHS = Sweep("widths", "row width", 64 << 10).suite("128 rows of 8 B to 64 KiB")
