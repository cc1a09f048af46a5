"""Copies a run's results into the manual: python3 -m bench.driver.publish RUN PAGE"""

import re
import shutil
import sys
from pathlib import Path

from .report import FAULTS_TITLE
from .suites import SUITES

BEGIN = "<!-- make bench-docs replaces what follows -->"
END = "<!-- end of what make bench-docs replaces -->"
HEADING = "# Every figure\n\n[Performance](../performance.md) has the method.\n\n"


def with_summary(page: str, summary: str) -> str:
    before, begin, rest = page.partition(BEGIN)
    _, end, after = rest.partition(END)
    if not end:
        raise ValueError(f"the page needs the lines {BEGIN} and {END}")
    return f"{before}{begin}\n\n{summary.strip()}\n\n{end}{after}"


def _sections(text: str) -> dict[str, str]:
    parts = re.split(r"^### ", text, flags=re.MULTILINE)[1:]
    return {part.partition("\n")[0]: f"### {part.strip()}\n" for part in parts}


def with_sections(published: str, measured: str) -> str:
    """A suite that was not run keeps the figures that the manual has."""
    sections = _sections(published)
    sections.pop(FAULTS_TITLE, None)
    sections |= _sections(measured)
    titles = [*(suite.title for suite in SUITES), FAULTS_TITLE]
    return HEADING + "\n".join(sections[title] for title in titles if title in sections)


def publish(run: Path, page: Path) -> None:
    folder = page.with_suffix("")
    figures = folder / "figures.md"
    page.write_text(with_summary(page.read_text(), (run / "summary.md").read_text()))
    figures.write_text(with_sections(figures.read_text(), (run / "figures.md").read_text()))
    for plot in run.glob("*.svg"):
        shutil.copy(plot, folder)


if __name__ == "__main__":
    try:
        publish(Path(sys.argv[1]), Path(sys.argv[2]))
    except (OSError, ValueError) as error:
        sys.exit(f"bench-docs: {error}. It copies the last full run, or the one in BENCH_OUTPUT.")
