#!/bin/bash
# The model, one-sided, message and fault tests with rails forced on: on even hosts, on uneven ones,
# and with the ranks scattered.
. test/matrix/cells.sh

export OFISHIM_RAILS=on TEST_PLACEMENTS=mixed TEST_OPERATIONS=24000

# Here the rank that fails is nobody's rail. rails_test has the cases in which it is.
cell faults 'uneven hosts' TEST_HOSTS=0111 TEST_FILTER='*/[acw]*'
cell eviction 'even hosts' TEST_HOSTS=0011
cell rma 'scattered, uneven hosts' TEST_HOSTS=0100
cell model 'uneven hosts' TEST_HOSTS=010
cell repeated_gets 'even hosts' TEST_FILTER='*/every*'
cell tagged 'uneven hosts' TEST_HOSTS=011
cell collective 'scattered, uneven hosts' TEST_HOSTS=012010 TEST_FILTER='*/[!a]*'
cell rma 'a fake provider that reorders' TEST_HOSTS=0011 OFISHIM_LIBRARY="$TEST_FAKE_LIBRARY" \
    TEST_FAKE_SOCKETS="$SCRATCH" TEST_FAKE_DOMAINS=lo TEST_FAKE_PROVIDERS=efa

report_cells
done_testing
