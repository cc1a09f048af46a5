#!/bin/bash
# The one-sided, tagged, channel and device tests under each profile of the strict fake libfabric.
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
    profile rma $provider '' software mixed
    profile tagged $provider '' software host
done
profile rma cxi wide-atomics,split-atomics,no-optional-modes native noshm
profile rma efa raw-keys native noshm
profile rma efa-direct shallow software noshm
profile rma verbs no-rma,shallow software noshm
profile rma opx '' native noshm
profile rma psm3 '' native noshm
profile rma ucx '' software noshm
profile rma verbs split-atomics,shallow native mixed
profile rma cxi '' native mixed '*accumulates*'
TEST_OPERATIONS=24000 profile model verbs '' software mixed
TEST_OPERATIONS=24000 profile model efa '' software noshm
profile device verbs hmem,1.20,dmabuf software mixed
profile device cxi hmem software noshm 'noshm/[lmr]*'
profile device efa-direct hmem software noshm '*model'
profile device psm3 hmem native noshm '*model'
profile channel verbs '' software host

report_cells
done_testing
