import unittest
from dataclasses import replace
from pathlib import Path

from .. import report
from ..discovery import identify_mpi
from ..figures import Figures, Sample
from ..findings import Findings, Verdict
from ..launch import Launcher
from ..model import Figure, Mpi, Placement, Role, Runtime, Setup
from ..options import runtime_names, select
from ..suites import patterns, transfers, window_sizes
from .test_manual import cells
from .test_verdicts import EVERYONE, ONE, TWO, figures_of

OPEN_MPI = Mpi("openmpi", "Open MPI 4.1.4", Path("/usr/bin/mpiexec.openmpi"), 4)
NEWER = Mpi("newer", "Open MPI 5.0.8", Path("/newer/bin/mpiexec"), 5)
MPICH = Mpi("mpich", "MPICH 4.0.2", Path("/usr/bin/mpiexec.mpich"), None)


def sides(mpi: Mpi) -> list[Runtime]:
    folder = Path("/build") / mpi.key
    ours = Runtime(f"ofishim on {mpi.name}", Role.OURS, folder, mpi=mpi)
    return [ours, Runtime(mpi.name, Role.PEER, folder, mpi=mpi)]


def commands(mpi: Mpi, placement: Placement) -> list[str]:
    launcher = Launcher("unused", "", [], 10)
    jobs = patterns.jobs(Setup(sides(mpi), [placement], Path("/build")), placement)
    return [" ".join(launcher.command(one)) for job in jobs for one in (job, job.rival) if one]


def every_row(time: float, busy: float, **others: float) -> dict[str, float]:
    waiting = {f"create_{n}": time for n in range(patterns.WAITING_ROWS)}
    return waiting | {f"create_busy_{n}": busy for n in range(patterns.BUSY_ROWS)} | others


def assessed(placement: Placement, ours: dict[str, float], own: dict[str, float]) -> Findings:
    figures = figures_of(placement, *zip(sides(OPEN_MPI), (ours, own)))
    return patterns.assess(Setup(sides(OPEN_MPI), [placement]), figures)


class Jobs(unittest.TestCase):
    def test_an_mpi_is_known_by_its_version(self) -> None:
        for mpi, text in (
            (OPEN_MPI, "Open MPI v4.1.4, package: Debian OpenMPI, ident: 4.1.4"),
            (NEWER, "Open MPI v5.0.8, package: Open MPI conda@b1 Distribution"),
            (MPICH, "MPICH Version:\t4.0.2"),
            (Mpi("other", "other", Path(), None), "MVAPICH2 Version: 2.3"),
        ):
            self.assertEqual(identify_mpi(mpi.key, mpi.launcher, text), mpi)

    def test_the_sides_differ_only_in_ofishim_run(self) -> None:
        for mpi, placement in ((OPEN_MPI, ONE), (OPEN_MPI, TWO), (NEWER, TWO), (MPICH, ONE)):
            ours, own = commands(mpi, placement)
            self.assertEqual(ours.split(" /build/bin/ofishim run -- "), own.rsplit(" ", 1))
            self.assertIn(f"{mpi.launcher} ", own)

    def test_an_mpi_keeps_its_own_choice_of_windows_where_it_has_one(self) -> None:
        for mpi, placement in ((OPEN_MPI, ONE), (NEWER, ONE), (NEWER, TWO), (MPICH, ONE)):
            self.assertNotRegex(commands(mpi, placement)[1], r"--mca (osc|pml|btl|mtl) ")
        self.assertIn("--mca osc pt2pt", commands(OPEN_MPI, TWO)[1])
        self.assertEqual(commands(MPICH, TWO), [])
        later = replace(MPICH, name="MPICH 5.0.2")
        self.assertIn(" -hosts host1:1,host2:1 -n 2 ", commands(later, TWO)[1])

    def test_armci_programs_do_not_run_on_them(self) -> None:
        with_mpis = Setup(EVERYONE + sides(MPICH), [ONE])
        self.assertEqual(transfers.jobs(with_mpis, ONE), transfers.jobs(Setup(EVERYONE, []), ONE))

    def test_a_name_selects_both_sides(self) -> None:
        runtimes = EVERYONE + sides(OPEN_MPI) + sides(MPICH)
        self.assertEqual(select("runtime", runtimes, ["mpich"], runtime_names), sides(MPICH))

    def test_threads_run_on_one_host_only(self) -> None:
        setup = Setup(sides(OPEN_MPI)[1:], [TWO])
        sets = [(job.arguments, job.ranks) for job in window_sizes.jobs(setup, TWO)]
        pairs = [(("sizes",), (1, 1)), (("calls",), (1, 1))]
        self.assertEqual(sets, [*pairs, (("ranks",), (2, 2)), (("neighbours",), (2, 1))])


class Targets(unittest.TestCase):
    def test_a_stalled_mpi_does_not_raise_the_mean(self) -> None:
        for placement, verdict in ((ONE, Verdict.MISSED), (TWO, Verdict.MET)):
            findings = assessed(placement, every_row(1, 1), every_row(2, 250_000))
            mean, rows, busy = findings.checks
            self.assertAlmostEqual(mean.value or 0, 2)
            self.assertEqual([mean.verdict, rows.verdict], [verdict, Verdict.MET])
            self.assertEqual(busy.verdict, Verdict.MET)
        text = report.headlines({patterns.SUITE: findings})
        self.assertEqual(cells(text, "Patterns on windows, target waiting")[2], "2.00x")
        self.assertEqual(cells(text, "Patterns on windows, target computing")[2], "250,000x")

    def test_a_slow_row_and_a_stall_are_named(self) -> None:
        ours = every_row(1, 1, create_3=5, create_busy_2=9000)
        _, rows, busy = assessed(ONE, ours, every_row(4, 1)).checks
        self.assertEqual((rows.verdict, rows.detail), (Verdict.MISSED, "create_3 0.800"))
        self.assertEqual((busy.verdict, busy.detail), (Verdict.MISSED, "create_busy_2 9,000"))

    def test_missing_rows_leave_the_targets_open(self) -> None:
        mean, rows, _ = assessed(ONE, every_row(1, 1), {"create_0": 4}).checks
        self.assertEqual([mean.verdict, rows.verdict], [Verdict.PARTIAL] * 2)

    def test_a_row_comes_from_the_pass_with_the_median_ratio(self) -> None:
        figures = Figures()
        for repeat, pair in enumerate([(1.0, 9.0), (4.0, 8.0), (3.0, 2.0)]):
            for side, time in zip(sides(MPICH), pair):
                figures.add(Sample(ONE, side, repeat, Figure("put", time, "us")))
        (table,) = window_sizes.assess(Setup(sides(MPICH), [ONE]), figures).tables
        self.assertEqual(list(table.columns.values()), [[4], [8], [2]])

    def test_each_mpi_is_compared_with_itself(self) -> None:
        runtimes = sides(OPEN_MPI) + sides(MPICH)
        figures = figures_of(ONE, *zip(runtimes, ({"put": time} for time in (1.0, 8.0, 4.0, 2.0))))
        checks = window_sizes.assess(Setup(runtimes, [ONE]), figures).checks
        self.assertEqual([check.value for check in checks], [8, 0.5])
