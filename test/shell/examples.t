#!/bin/bash
# The examples that need no MPI, and `ofishim ping`, each across processes on loopback.
. test/harness/tap.sh
export OFISHIM_INTERFACE=${OFISHIM_INTERFACE:-lo} OFISHIM_TIMEOUT=30
examples=$TEST_BUILD/examples
tool=$TEST_BUILD/bin/ofishim
log=$SCRATCH/server

# await PATTERN [COUNT]: until that many lines of the server match, or it has ended.
await() {
    while (($(grep -cE -- "$1" "$log") < ${2:-1})) && kill -0 "$server" 2>/dev/null; do sleep 0.02; done
}

# serve COMMAND...: starts a server, and sets ADDRESS from the end of its first line.
serve() {
    : >"$log"
    timeout 60 "$@" >>"$log" 2>"$log.errors" &
    server=$!
    await .
    ADDRESS=$(head -n 1 "$log" | sed "s/.* //; s/'//g")
}

# server_says NAME PATTERN: the server ends well, having printed a line that matches.
server_says() {
    if wait "$server"; then like "$1" "$(<"$log")" "$2"; else fail "$1" "$(cat "$log" "$log.errors")"; fi
}

# twice COMMAND...: two at once, both of which must succeed.
twice() {
    timeout 60 "$@" &
    timeout 60 "$@" && wait $!
}

serve "$examples/parcels" serve 2
check "two senders post their parcels" twice "$examples/parcels" send "$ADDRESS"
server_says "the parcels arrive inline and by remote read" "^22 inline and 16 large parcels, all intact"

serve "$examples/cached_array" lead 3
check_output "ranks read the array through their caches" "^rank 2: the 24576 elements add up to 301977600$" \
    twice "$examples/cached_array" join "$ADDRESS"
server_says "so does the first rank" "^rank 0: .* 301977600$"

serve "$examples/memory_pool" serve 3
check_output "clients use the pool together" "^4 segments held their data" twice "$examples/memory_pool" use "$ADDRESS"
check "another joins after they have left" timeout 60 "$examples/memory_pool" use "$ADDRESS"
server_says "the pool follows them" "^the pool grew 12 times and shrank 12 times"

serve "$examples/event_stream" receive 2
if grep -q "channels" "$log.errors"; then
    skip "events stream over channels" "$(<"$log.errors")"
    done_testing
    exit
fi
"$examples/event_stream" send "$ADDRESS" 1000000000 &
victim=$!
await "is streaming"
check "a sender streams beside another" timeout 60 "$examples/event_stream" send "$ADDRESS" 3000
{ kill -KILL "$victim" && wait "$victim"; } 2>/dev/null
await "without a shutdown"
check "the killed sender comes back" timeout 60 "$examples/event_stream" send "$ADDRESS" 2000
server_says "the receiver has its events" "^after 2000 intact events, .*shut down"
like "and those of the other" "$(<"$log")" "^after 3000 intact events, .*shut down"
like "and saw the death" "$(<"$log")" "^after [1-9][0-9]* intact events, .*without a shutdown"

if [[ ! -x $tool ]]; then
    skip "ofishim ping" "built without the tool"
    done_testing
    exit
fi
serve "$tool" ping --listen --once
check_output "ping checks its echoes" "^20 echoes of 1048576 bytes from .*, all intact" \
    "$tool" ping --count 20 --size 1MiB " $ADDRESS "
server_says "its server stops after one client" "shut down"
check_fails "ping says where nobody listens" "$ADDRESS did not connect: .*refused" "$tool" ping "$ADDRESS"
serve "$tool" ping --listen --once "$ADDRESS"
check_fails "ping says that a port is taken" "cannot listen at $ADDRESS: .*in use" "$tool" ping --listen "$ADDRESS"
check_output "ping times empty messages" "^round trip: least [0-9.]+ us" "$tool" ping --size 0 --count 3 "$ADDRESS"
server_says "at the port that was asked for" "ping '$ADDRESS'"
serve "$tool" ping --listen --once localhost:0
check_output "ping takes host names" "^3 echoes of 8 bytes from $ADDRESS," "$tool" ping --count 3 " LocalHost:${ADDRESS##*:} "
server_says "on both sides" "ping '127.0.0.1:"
check_fails "ping wants an address" "needs the address" "$tool" ping
check_fails "ping wants a port" '"127.0.0.1": .*no port' "$tool" ping 127.0.0.1
check_fails "ping refuses a size past its limit" "size.*range" "$tool" ping --size 17MiB 127.0.0.1:1
done_testing
