"""Copies a run's report and plots into the manual: python3 -m bench.driver.publish RUN PAGE"""

import re
import shutil
import sys
from pathlib import Path

BEGIN = "<!-- make bench-docs replaces what follows -->"
END = "<!-- end of what make bench-docs replaces -->"


def with_report(page: str, report: str, plot_folder: str) -> str:
    before, begin, rest = page.partition(BEGIN)
    _, end, after = rest.partition(END)
    if not end:
        raise ValueError(f"the page needs the lines {BEGIN} and {END}")
    linked = re.sub(r"\]\(([\w-]+\.svg)\)", rf"]({plot_folder}/\1)", report)
    return f"{before}{begin}\n\n{linked.strip()}\n\n{end}{after}"


def publish(run: Path, page: Path) -> None:
    plots = page.with_suffix("")
    page.write_text(with_report(page.read_text(), (run / "report.md").read_text(), plots.name))
    plots.mkdir(exist_ok=True)
    for stale in plots.glob("*.svg"):
        stale.unlink()
    for plot in run.glob("*.svg"):
        shutil.copy(plot, plots)


if __name__ == "__main__":
    try:
        publish(Path(sys.argv[1]), Path(sys.argv[2]))
    except (OSError, ValueError) as error:
        sys.exit(f"bench-docs: {error}. It copies the last full run of make bench.")
