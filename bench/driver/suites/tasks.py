"""The Global Arrays task loop of examples/ga_tasks.c, on two cores."""

import re

from ..arithmetic import ratio
from ..figures import Figures
from ..findings import Check, Findings, Suite, at_least, at_most, figure_table
from ..model import Figure, Job, Placement, Runtime, Setup

PROGRAM = "ga_tasks"
ORDER, BLOCK = 896, 64
CORES = 2
CROWD = 8
# A task moves three blocks, about half of them between the hosts. One in three is a safe minimum.
LEAST_TRAFFIC = (ORDER // BLOCK) ** 3 * BLOCK**2 * 8
RESULT = re.compile(r"seconds=([\d.]+) compute_share=([\d.]+) wrong=0")


def read(text: str) -> list[Figure]:
    found = RESULT.search(text)
    if not found:
        return []
    seconds, computing = map(float, found.groups())
    return [Figure("time", seconds * 1e3, "ms"), Figure("waiting", 100 * (1 - computing), "%")]


def jobs(setup: Setup, placement: Placement) -> list[Job]:
    # ComEx has no program unless a Global Arrays was built for it.
    able = [peer for peer in setup.peers if (peer.programs / PROGRAM).exists()]
    runs = [(runtime, CORES) for runtime in setup.ours(placement) + able]
    runs += [(ours, CROWD) for ours in setup.ours(placement)]
    return [
        Job(
            runtime,
            placement,
            PROGRAM,
            (str(ORDER), str(BLOCK)),
            placement.spread(size),
            suffix=f" at {size} ranks",
            cores=CORES,
            least_traffic=LEAST_TRAFFIC,
            read=read,
        )
        for runtime, size in runs
    ]


def _checks(setup: Setup, figures: Figures, placement: Placement, ours: Runtime) -> list[Check]:
    row = f"time at {CORES} ranks"
    time = figures.best(placement, ours, row)
    crowded = ratio(figures.best(placement, ours, f"time at {CROWD} ranks"), time)
    targets = [(f"Task loop on {CROWD} ranks ÷ on {CORES}", at_most(3), crowded)]
    if placement is Placement.TWO_HOSTS:
        for name, limit, rivals in (
            ("ARMCI-MPI", at_least(1.5), [p for p in setup.peers if p.name == "ARMCI-MPI"]),
            ("MPI-PR", at_least(1), [p for p in setup.peers if p.spare_rank]),
        ):
            gain = ratio(figures.fastest(placement, rivals, row), time)
            targets.append((f"Task loop: speed-up over {name}", limit, gain))
    return [Check(target, placement, ours, limit, value) for target, limit, value in targets]


def assess(setup: Setup, figures: Figures) -> Findings:
    findings = Findings()
    for placement in setup.placements:
        findings.tables.append(figure_table("The loop", figures, placement, setup.armci(placement)))
        for ours in setup.ours(placement):
            findings.checks += _checks(setup, figures, placement, ours)
    return findings


SUITE = Suite("tasks", "A Global Arrays task loop", jobs, assess)
