import os
import tempfile
import unittest
from pathlib import Path

from .. import processes
from ..launch import judge
from ..model import Figure, Job, Runtime
from ..publish import BEGIN, END, with_summary
from .test_verdicts import FIRST, OURS, TWO

ROWS = "put_8B   21.5000 us\n#payload 600\nsome warning\n#payload 400\n"
FIGURES = [Figure("put_8B", 21.5, "us")]


def counters(received: int, sent: int) -> str:
    return f"  port2: 9999 1 0 0 0 0 0 0 9999 1\n  port1: {received} 7 0 0 0 0 0 0 {sent} 7 0\n"


def outcome(runtime: Runtime, text: str, status: int | None) -> tuple[list[Figure], str | None]:
    judged = judge(Job(runtime, TWO, "program", ranks=(1, 1)), text, status)
    return judged.figures, judged.fault


class Trust(unittest.TestCase):
    def test_the_payload_must_cross_the_link(self) -> None:
        self.assertEqual(outcome(OURS, ROWS + counters(700, 300), 0), (FIGURES, None))
        short = "only 999 of 1,000 bytes crossed the link"
        self.assertEqual(outcome(OURS, ROWS + counters(700, 299), 0), ([], short))
        self.assertEqual(outcome(OURS, ROWS, 0), ([], "the link's counters are missing"))

    def test_wrong_data_voids_every_row(self) -> None:
        self.assertEqual(
            outcome(FIRST, ROWS + "get_8B: wrong data\n", 1), ([], "get_8B: wrong data")
        )

    def test_only_a_peer_keeps_rows_after_a_failure(self) -> None:
        self.assertEqual(outcome(FIRST, ROWS, None), (FIGURES, "hung after put_8B"))
        self.assertEqual(outcome(OURS, ROWS, 139), ([], "ended with status 139 after put_8B"))

    def test_another_libfabric_is_refused(self) -> None:
        text = ROWS + counters(1000, 0) + "#libfabric /lib/libfabric.so.1.32\n"
        fault = "ran on libfabric.so.1.32, not on libfabric.so.1.20"
        self.assertEqual(outcome(OURS, text, 0), ([], fault))

    def test_a_hung_command_is_ended_with_its_children(self) -> None:
        reader, writer = os.pipe()
        with open(reader) as output:
            with open(writer, "w") as log:
                script = "set -m; sleep 600 & wait"
                self.assertIsNone(processes.run(["bash", "-c", script], log, 0.1))
            # This returns only once no process holds the pipe.
            self.assertEqual(output.read(), "")

    def test_a_status_is_passed_on(self) -> None:
        with tempfile.TemporaryFile("w") as log:
            self.assertEqual(processes.run(["sh", "-c", "exit 3"], log, 600), 3)

    def test_publishing_replaces_only_the_results(self) -> None:
        page = with_summary(f"a\n{BEGIN}\nold\n{END}\nz\n", "new\n")
        self.assertEqual(page, f"a\n{BEGIN}\n\nnew\n\n{END}\nz\n")
        with self.assertRaises(ValueError):
            with_summary("no marks", "")

    def test_the_manual_has_the_marks(self) -> None:
        page = Path(__file__).parents[3] / "docs/performance.md"
        self.assertIn("results", with_summary(page.read_text(), "results"))
