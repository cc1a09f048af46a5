"""Copies a run's results into the manual: python3 -m bench.driver.publish RUN PAGE"""

import shutil
import sys
from pathlib import Path

BEGIN = "<!-- make bench-docs replaces what follows -->"
END = "<!-- end of what make bench-docs replaces -->"
HEADING = "# Every figure\n\n[Performance](../performance.md) has the machine and the method.\n\n"


def with_summary(page: str, summary: str) -> str:
    before, begin, rest = page.partition(BEGIN)
    _, end, after = rest.partition(END)
    if not end:
        raise ValueError(f"the page needs the lines {BEGIN} and {END}")
    return f"{before}{begin}\n\n{summary.strip()}\n\n{end}{after}"


def publish(run: Path, page: Path) -> None:
    plots = page.with_suffix("")
    page.write_text(with_summary(page.read_text(), (run / "summary.md").read_text()))
    plots.mkdir(exist_ok=True)
    (plots / "figures.md").write_text(HEADING + (run / "report.md").read_text())
    for stale in plots.glob("*.svg"):
        stale.unlink()
    for plot in run.glob("*.svg"):
        shutil.copy(plot, plots)


if __name__ == "__main__":
    try:
        publish(Path(sys.argv[1]), Path(sys.argv[2]))
    except (OSError, ValueError) as error:
        sys.exit(f"bench-docs: {error}. It copies the last full run of make bench.")
