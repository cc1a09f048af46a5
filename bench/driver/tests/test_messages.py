import os
import tempfile
import unittest
from dataclasses import replace
from pathlib import Path
from unittest import mock

from .. import report
from ..discovery import UsageError, find_ucx
from ..findings import Findings, Verdict
from ..model import Placement, Role, Runtime, Setup
from ..schedule import Record
from ..suites import messages
from .test_manual import cells
from .test_own_mpi import MPICH, OPEN_MPI, sides
from .test_verdicts import EVERYONE, ONE, OURS, TWO, figures_of

UCX = Runtime("UCX 1.22.0", Role.PEER, Path("/ucx/bin"))
RUNTIMES = EVERYONE + sides(OPEN_MPI) + sides(MPICH)
FIRST_MPI, SECOND_MPI = sides(OPEN_MPI)[1], sides(MPICH)[1]


def every_row(time: float, **others: float) -> dict[str, float]:
    return dict.fromkeys(messages.TAGGED_ROWS, time) | others


def assessed(placement: Placement, *runs: tuple[Runtime, dict[str, float]]) -> Findings:
    return messages.assess(Setup(RUNTIMES, [placement], ucx=UCX), figures_of(placement, *runs))


def summary(findings: Findings) -> str:
    return report.headlines({messages.SUITE: findings})


class Jobs(unittest.TestCase):
    def test_each_mpi_runs_alone_and_mpich_on_one_host_only(self) -> None:
        for placement, mpis in ((ONE, [FIRST_MPI, SECOND_MPI]), (TWO, [FIRST_MPI])):
            jobs = messages.jobs(Setup(RUNTIMES, [placement]), placement)
            self.assertEqual([job.runtime for job in jobs if job.runtime != OURS], mpis)

    def test_the_senders_have_one_host_and_the_receivers_the_other(self) -> None:
        jobs = messages.jobs(Setup(RUNTIMES, [TWO]), TWO)
        self.assertEqual([j.ranks for j in jobs if "senders" in j.program], [(1, 2), (2, 2)])

    def test_ucx_is_held_to_the_placements_transport(self) -> None:
        for placement, transports in ((ONE, ["sm,self", "mm,self"]), (TWO, ["tcp,self"])):
            jobs = messages.jobs(Setup([], [placement], ucx=UCX), placement)
            self.assertEqual({job.arguments for job in jobs}, {("/ucx/bin/ucx_perftest",)})
            self.assertEqual([dict(job.environment)["UCX_TLS"] for job in jobs], transports)

    def test_the_report_says_that_ucx_is_absent(self) -> None:
        setup = Setup(RUNTIMES, [ONE])
        self.assertFalse([job for job in messages.jobs(setup, ONE) if "perftest" in job.program])
        self.assertIn("`ucx_perftest`: none.", report.conditions(setup, Record({}), 1, []))

    def test_ucx_is_found_by_its_prefix_or_on_the_path(self) -> None:
        with tempfile.TemporaryDirectory() as name:
            prefix, folder = Path(name), Path(name, "bin")
            with mock.patch.dict(os.environ, PATH=str(folder)):
                self.assertIsNone(find_ucx(None))
                self.assertRaises(UsageError, find_ucx, prefix)
                folder.mkdir()
                (folder / "ucx_perftest").touch(0o755)
                self.assertEqual(find_ucx(None), Runtime("UCX", Role.PEER, folder))
            (folder / "ucx_info").touch(0o755)
            (folder / "ucx_info").write_text("#!/bin/sh\necho '# Library version: 1.22.0'\n")
            self.assertEqual(find_ucx(prefix), Runtime(UCX.name, Role.PEER, folder))


class Targets(unittest.TestCase):
    def test_each_row_is_against_its_fastest_mpi(self) -> None:
        others = (FIRST_MPI, every_row(4)), (SECOND_MPI, every_row(8, stream_8B=0.5))
        mean, rows = assessed(ONE, (OURS, every_row(1)), *others).checks
        self.assertAlmostEqual(mean.value or 0, (4**9 * 0.5) ** 0.1)
        self.assertEqual((rows.verdict, rows.detail), (Verdict.MISSED, "stream_8B 0.500"))

    def test_two_hosts_need_the_higher_mean(self) -> None:
        for placement, verdict in ((ONE, Verdict.MET), (TWO, Verdict.MISSED)):
            mean, _ = assessed(placement, (OURS, every_row(1)), (FIRST_MPI, every_row(1.9))).checks
            self.assertEqual(mean.verdict, verdict)

    def test_missing_rows_leave_the_targets_open(self) -> None:
        checks = assessed(ONE, (OURS, {"latency_8B": 1}), (FIRST_MPI, {"latency_8B": 4})).checks
        self.assertEqual([check.verdict for check in checks], [Verdict.PARTIAL] * 2)

    def test_ucx_has_a_line_of_its_own_against_its_faster_transport(self) -> None:
        ours, mpi = (OURS, every_row(1, perftest_get_8B=2)), (FIRST_MPI, every_row(3))
        without_cma = replace(UCX, name=f"{UCX.name} without cma"), {"perftest_get_8B": 1.0}
        text = summary(assessed(ONE, ours, mpi, (UCX, {"perftest_get_8B": 8}), without_cma))
        self.assertEqual(cells(text, "Tagged messages against MPI")[2::3], ["3.00x", "0 of 10"])
        self.assertEqual(cells(text, "Against ucx_perftest")[2::3], ["0.500x", "1 of 1"])

    def test_a_channel_is_against_the_better_socket(self) -> None:
        ratios = {"channel_stream_8B_blocking_ratio": 0.5, "channel_stream_8B_polled_ratio": 1.25}
        self.assertEqual(cells(summary(assessed(TWO, (OURS, ratios))), "Channels")[2], "0.800x")

    def test_threads_and_processes_stand_side_by_side(self) -> None:
        rows = [f"receivers_{row}" for row in messages.PAIRS_OF_ENDS.values()]
        text = summary(assessed(ONE, (OURS, dict(zip(rows, (3.0, 2.0, 1.0))))))
        self.assertEqual(cells(text, "receivers, one host")[1:], ["3.00", "2.00", "1.00"])
