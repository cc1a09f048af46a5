"""The suites, in the order of the report. bench/README.md says how to add one."""

from . import (
    fan_in,
    growth,
    nwchem,
    overheads,
    paired,
    simulated,
    startup,
    sweeps,
    tasks,
    upkeep,
    windows,
    yardstick,
)

SUITES = [
    nwchem.SUITE,
    yardstick.SUITE,
    upkeep.SUITE,
    windows.SUITE,
    sweeps.SIZES,
    sweeps.WIDTHS,
    fan_in.SUITE,
    tasks.SUITE,
    startup.SUITE,
    overheads.SUITE,
    growth.SUITE,
    simulated.SUITE,
    paired.SUITE,
]
