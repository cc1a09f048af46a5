"""The suites, in the order of the report. bench/README.md says how to add one."""

from . import fan_in, overheads, paired, simulated, startup, sweeps, tasks, yardstick

SUITES = [
    yardstick.SUITE,
    sweeps.SIZES,
    sweeps.WIDTHS,
    fan_in.SUITE,
    tasks.SUITE,
    startup.SUITE,
    overheads.SUITE,
    simulated.SUITE,
    paired.SUITE,
]
