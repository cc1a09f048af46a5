#!/bin/bash
# `ofishim report` opens what earlier releases wrote, and is not misled by what else a folder holds.
. test/harness/tap.sh
OFISHIM=$TEST_BUILD/bin/ofishim
[[ -x $OFISHIM ]] || skip_all 'built without the tool'
cp -r test/stored/1.* "$SCRATCH"
cd "$SCRATCH" || exit
report() { timeout 60 "$OFISHIM" report "$@"; }

# page_text FOLDER: the page, with a line for each row and "|" after each cell.
page_text() { sed -e '/<style>/,/<\/style>/d; s/<\/t[dh]>/|/g; s/<tr>\|<li>/\n/g; s/<[^>]*>//g' "$1/ofishim-report.html"; }

# has_lines NAME TEXT LINE...
has_lines() { is "$1" "$(printf '%s\n' "${@:3}" | grep -vxF -f <(printf '%s\n' "$2"))" ''; }

check_output 'a run of 1.0.0 opens' '^A run of ofishim 1.0: 2 ranks on 1 host, over net$' report 1.0.0
has_lines 'its calls are printed' "$OUTPUT" \
    'accumulate (batch): 1 call, 64 B, 4 us per rank.' 'atomic (batch): 1 call, 8 B, 42 us per rank.' \
    'flush: 6 calls, 4 us per rank.' 'get (provider): 2 calls, 768 KiB, 24 ms per rank.' \
    'put (batch): 7 calls, 6.8 KiB, 2 ms per rank.' 'put (shared): 2 calls, 48 B, 3 us per rank.' \
    'Rank 1 spent the most time in these calls, 26 ms, and rank 0 the least, 25 ms.' \
    'The busiest pair is rank 1 with peer 0: 516 KiB.'
like 'and what it lacks is named' "$OUTPUT" 'did not record the length of the run'
page=$(page_text 1.0.0)
has_lines 'its page has the ranks, every pair and the operations' "$page" '1|26 ms|' '0|25 ms|' \
    '1|0|516 KiB|' '0|1|259 KiB|' '0|0|96 B|' '1|1|24 B|' 'get|2|768 KiB|24 ms|provider 100%|' \
    'put|9|6.9 KiB|2 ms|batch 99%, shared 1%|' 'put (batch): 7 calls, 6.8 KiB, 2 ms per rank.'
unlike 'nothing that it did not record is shown as zero' "$OUTPUT$page" \
    'for 0 us|0\.0%|Computing|slowest|No rank moved|Sizes for'
unlike 'or drawn' "$(<1.0.0/ofishim-report.html)" '<svg'

check_output 'a run of 1.1.0 opens' \
    '^sample: 2 ranks on 1 host for 36 ms, over net; job 20270101T073305Z-28d3a320$' report 1.1.0
page=$(page_text 1.1.0)
has_lines 'its page has the ranks, the pairs and the operations' "$page" '0|node1|2 ms|27 ms|6 ms|' \
    '1|node1|1 ms|15 ms|18 ms|' '1|0|516 KiB|' '0|1|259 KiB|' 'get|2|768 KiB|17 ms|provider 100%|' \
    'allgather|10|392 B|12 ms||'
like 'the traffic' "$page" 'rank 1 with 0: 516 KiB'
like 'and the sizes' "$page" 'up to 1 KiB: 7 calls, 6.8 KiB'

mkdir two
sed 's/"net"/"verbs"/' 1.0.0/run.1.json >two/earlier.1.json
cp 1.0.0/*.json two
touch -d yesterday two/earlier.1.json
check_output 'runs of 1.0.0 are told apart by their names and times' 'over net$' report two
like 'and the other is mentioned' "$OUTPUT" 'latest of 2 jobs'
check_output 'one can be named' 'over verbs$' report two/earlier.1.json

echo precious >other
page=1.1.0/ofishim-report.html
ln -sf ../other $page
check_fails "a link in the page's place is refused" 'not a plain file; .* --output' report 1.1.0
rm $page && mkfifo $page
check_fails 'so is a FIFO' 'not a plain file' report 1.1.0
check 'the page can go elsewhere' report 1.1.0 --output elsewhere.html
rm $page && ln other $page
check 'a hard link is replaced' report 1.1.0
is 'no other file has changed, and none is left' "$(cat other) $(echo $page*)" "precious $page"

mkfifo 1.1.0/fifo.json
ln -s loop.json 1.1.0/loop.json
ln -s /dev/zero 1.1.0/zero.json
python3 -c 'print("{\"a\":" + "[" * 400000 + "]" * 400000 + ",\"b\":1,\"c\":2}")' >1.1.0/deep.json
check_output 'FIFOs, devices, loops of links and deep nesting are left out' \
    'leaves out 1 file, deep.json: it is nested too deeply' report 1.1.0
done_testing
