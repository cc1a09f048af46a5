import unittest
from pathlib import Path

from .. import publish, report
from ..figures import Sample
from ..model import Figure, Role, Runtime, Setup
from ..suites import nwchem, transfers
from .test_verdicts import EVERYONE, FIRST, ONE, OURS, TWO, every_row, figures_of

BUILD = Runtime("mpi_ts", Role.PEER, Path("/conda/bin"))


def cells(text: str, start: str) -> list[str]:
    (line,) = (line for line in text.splitlines() if line.startswith(f"| {start}"))
    return [cell.strip() for cell in line.split("|")[1:-1]]


class Manual(unittest.TestCase):
    def test_the_summary_counts_the_losses_and_names_no_target(self) -> None:
        ours = every_row(1, put_8B=8, get_8B=5)
        figures = figures_of(ONE, (OURS, ours), (FIRST, every_row(4)))
        findings = transfers.assess(Setup(EVERYONE, [ONE]), figures)
        text = report.headlines({transfers.SUITE: findings})
        self.assertEqual(
            cells(text, "Transfers, target waiting")[3:],
            ["0.500x", "`put_8B`", "2 of 15"],
        )
        self.assertEqual(cells(text, "Transfers, target computing")[2::3], ["4.00x", "0 of 3"])
        self.assertNotRegex(text, "met|missed")

    def test_one_rank_stands_beside_two_hosts_and_is_no_rival(self) -> None:
        setup = Setup([OURS], [TWO], nwchems=[BUILD])
        alone = [job for job in nwchem.jobs(setup, ONE) if job.ranks == (1,)]
        self.assertEqual([job.program for job in alone], ["/conda/bin/nwchem"] * len(nwchem.INPUTS))
        figures = figures_of(TWO, (OURS, {"dft": 10}), (BUILD, {"dft": 20}))
        figures.add(Sample(ONE, alone[0].runtime, 1, Figure("dft", 5, "s")))
        text = report.headlines({nwchem.SUITE: nwchem.assess(setup, figures)})
        self.assertEqual(cells(text, "dft"), ["dft, s", "10.0", "20.0", "5.00"])
        self.assertEqual(cells(text, "NWChem")[2], "2.00x")

    def test_a_suite_that_was_not_run_keeps_its_figures(self) -> None:
        kept = f"### {transfers.SUITE.title}\n\nkept\n"
        published = f"# Every figure\n\n### NWChem\n\nold\n\n{kept}\n### Jobs that failed\n\nold\n"
        self.assertEqual(
            publish.with_sections(published, "### NWChem\n\nnew\n"),
            f"{publish.HEADING}### NWChem\n\nnew\n\n{kept}",
        )
