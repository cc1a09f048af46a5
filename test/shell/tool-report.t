#!/bin/bash
# An unbalanced job is diagnosed by its summary and by `ofishim report`.
. test/dropin/armci/launch.sh
OFISHIM=$TEST_BUILD/bin/ofishim
[[ -x $OFISHIM && $TEST_MPIS == *openmpi* ]] || skip_all 'built without the tool or without Open MPI'
job="$SCRATCH/<b>job"
cp "$TEST_BUILD/test/tool/troubled-openmpi" "$job"

check_output 'the summary names the slow rank' '^The slowest rank is 1 ' \
    launch openmpi 3 env OFISHIM_STATS=on "$job" unbalanced
like 'and the share spent waiting for it' "$OUTPUT" '[1-9][0-9]\.[0-9]% waiting for other ranks'
like 'collectives are counted' "$OUTPUT" '^ +barrier +- +[1-9]'
unlike 'no rank is its own peer' "$OUTPUT" '^ +([0-9]) +\1 +5000$'

for _ in 1 2; do launch openmpi 3 env OFISHIM_STATS="$SCRATCH/run/" "$job" unbalanced >/dev/null; done
is "a second job keeps the first one's files" "$(find "$SCRATCH/run" -name 'stats.*.json' | wc -l)" 6
check_output 'the report names the slow rank' '^The slowest rank is 1 ' "$OFISHIM" report "$SCRATCH/run"
page=$(<"$SCRATCH/run/ofishim-report.html")
like "the program's name stays text" "$page" '&#60;b&#62;job'
unlike 'and the page runs and loads nothing' "$page" '<b>|<script|src=|href='

python3 - "$SCRATCH" <<'END'
import json, pathlib, sys
scratch = pathlib.Path(sys.argv[1])
(scratch / "large").mkdir()
figures = json.loads((scratch / "run/stats.0.json").read_text())
for rank in range(4096):
    figures["job"] |= {"rank": rank, "ranks": 4096, "hosts": 64, "host": f"node{rank // 64}"}
    figures["time"]["waiting_microseconds"] = 0 if rank == 777 else 100000 + rank * 37 % 9000
    figures["traffic"] = [{"first_peer": first, "last_peer": first + 63, "bytes": 1 + (rank ^ first) ** 2}
                          for first in range(0, 4096, 64)]
    figures["repeated_gets"] = {"bytes_spared": 1000}
    (scratch / f"large/stats.{rank}.json").write_text(json.dumps(figures))
END
check_output 'it finds one slow rank among 4,096' '777 \(node12\)' "$OFISHIM" report "$SCRATCH/large"
like 'and sums what repeated gets spared' "$OUTPUT" 'spared the network (4\.1|3\.9)'
check 'on a page of under 500 kB' test "$(wc -c <"$SCRATCH/large/ofishim-report.html")" -lt 500000

echo '{"job": ' >"$SCRATCH/run/stats.2.json"
check_output 'a damaged file is named, and the rest is used' 'stats.2.json' "$OFISHIM" report "$SCRATCH/run"
check_fails 'a folder without statistics is an error' 'OFISHIM_STATS' "$OFISHIM" report "$TEST_SOURCE/docs"
done_testing
