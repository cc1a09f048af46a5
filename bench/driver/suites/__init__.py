"""The suites, in the order of the report. bench/README.md says how to add one."""

from . import (
    fan_in,
    full_nodes,
    growth,
    management,
    messages,
    nwchem,
    overheads,
    paired,
    patterns,
    repeats,
    simulated,
    startup,
    sweeps,
    tasks,
    transfers,
    window_sizes,
    windows,
)

SUITES = [
    nwchem.SUITE,
    transfers.SUITE,
    management.SUITE,
    windows.SUITE,
    patterns.SUITE,
    window_sizes.SUITE,
    messages.SUITE,
    sweeps.SIZES,
    sweeps.WIDTHS,
    fan_in.SUITE,
    full_nodes.SUITE,
    repeats.SUITE,
    tasks.SUITE,
    startup.SUITE,
    overheads.SUITE,
    growth.SUITE,
    simulated.SUITE,
    paired.SUITE,
]

# Those whose figures docs/performance.md itself shows.
HEADLINE_SUITES = [
    nwchem.SUITE,
    transfers.SUITE,
    management.SUITE,
    windows.SUITE,
    patterns.SUITE,
    window_sizes.SUITE,
    messages.SUITE,
    startup.SUITE,
]
