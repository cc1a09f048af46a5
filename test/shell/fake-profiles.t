#!/bin/bash
# The one-sided, tagged and channel tests under each profile of the strict fake libfabric.
. test/matrix/cells.sh

export OFISHIM_LIBRARY=$TEST_FAKE_LIBRARY TEST_FAKE_SOCKETS=$SCRATCH TEST_FAKE_DOMAINS=lo

# profile PROGRAM PROVIDER OPTIONS ATOMICS PLACEMENT [CASES]
profile() {
    cell "$1" "$2${3:+ with $3}, $4 atomics, $5" TEST_FAKE_PROVIDERS="$2" TEST_FAKE_OPTIONS="$3" \
        OFISHIM_ATOMICS="$4" TEST_PLACEMENTS="$5" TEST_FILTER="${6:-*}"
}

# In "mixed" some ranks share memory and the others are remote; in "noshm" none do. Each profile
# meets both, and both kinds of atomics if it has them.
for provider in cxi efa efa-direct verbs opx psm3 ucx; do
    profile onesided $provider '' software mixed
    profile tagged $provider '' software host
done
profile onesided cxi wide-atomics,split-atomics,no-optional-modes native noshm
profile onesided efa raw-keys native noshm
profile onesided efa-direct shallow software noshm
profile onesided verbs no-rma,shallow software noshm
profile onesided opx '' native noshm
profile onesided psm3 '' native noshm
profile onesided ucx '' software noshm
profile onesided verbs split-atomics,shallow native mixed
profile onesided cxi '' native mixed '*accumulates*'
profile channel verbs '' software host

report_cells
done_testing
