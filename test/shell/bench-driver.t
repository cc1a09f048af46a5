#!/bin/bash
# The arithmetic and verdicts of make bench, on invented figures.
. test/harness/tap.sh

command -v python3 >/dev/null || skip_all "python3 is not installed"

for module in bench/driver/tests/test_*.py; do
    check_output "${module##*/}" '^Ran [1-9][0-9]* tests' python3 -B -m unittest "$module"
done

done_testing
