# shellcheck shell=bash
# Runs whole test programs under other settings, several at a time, as one check each.
. test/harness/tap.sh

cell_names=()

# cell PROGRAM NAME VARIABLE=VALUE...: starts test/api/PROGRAM_test with those variables.
cell() {
    local log=$SCRATCH/cell${#cell_names[@]}
    cell_names+=("$1 on $2")
    while (($(jobs -pr | wc -l) >= $(nproc))); do wait -n; done
    (
        SECONDS=0
        env "${@:3}" CMOCKA_MESSAGE_OUTPUT=TAP "$TEST_BUILD/test/api/$1_test" >"$log" 2>&1 </dev/null
        echo "$? $SECONDS" >"$log.end"
    ) &
}

# Waits for the cells that were started. A case that one of them skipped is reported as a skip.
report_cells() {
    local index log status seconds passed skipped
    wait
    for index in "${!cell_names[@]}"; do
        log=$SCRATCH/cell$index
        read -r status seconds <"$log.end"
        passed=$(grep -c '^ok [0-9]* - ' "$log")
        if ((status != 0)); then
            fail "${cell_names[index]}" "$(grep -v '^ok' "$log" | head -n 50)" "exit status $status"
            continue
        fi
        ((passed == 0)) || pass "${cell_names[index]}: $passed cases in $seconds s"
        skipped=$(grep -c 'ok [0-9]* # SKIP' "$log")
        if ((passed + skipped == 0)); then
            fail "${cell_names[index]}" 'no case ran'
        elif ((skipped > 0)); then
            skip "${cell_names[index]}: $skipped cases" "$(grep -m 1 '^# skipped: ' "$log" | cut -c 12-)"
        fi
    done
    cell_names=()
}
