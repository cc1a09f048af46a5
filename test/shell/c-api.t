#!/bin/bash
# The manual's programs compile, and print what their page says.
. test/harness/tap.sh
export OFISHIM_INTERFACE=${OFISHIM_INTERFACE:-lo}

# try PAGE LANGUAGE PATTERN COMPILER...
try() {
    local source=$SCRATCH/first.$2
    sed -n "/^\`\`\`$2\$/,/^\`\`\`\$/{/^\`\`\`/!p}" "docs/$1.md" >"$source"
    check "the $2 program of $1 compiles" "${@:4}" -Wall -Wextra -Werror -Iinclude "$source" \
        -L"$TEST_BUILD/lib" -Wl,-rpath,"$TEST_BUILD/lib" -lofishim -o "$SCRATCH/first"
    check_output "it prints \"$3\"" "^${3:?}\$" "$SCRATCH/first"
}

# promised LANGUAGE
promised() {
    # shellcheck disable=SC2016 # The backquotes are Markdown's.
    sed -n "/^\`\`\`$1\$/,\$p" docs/c-api.md | sed -n 's/^It prints `\([^`]*\)`.*/\1/p' | head -n 1
}

read -ra cc <<<"$TEST_CC"
read -ra cxx <<<"$TEST_CXX"
read -ra fabric_flags <<<"$TEST_FABRIC_CFLAGS"
try c-api c "$(promised c)" "${cc[@]}" -std=c11
try c-api cpp "$(promised cpp)" "${cxx[@]}" -std=c++20
try libfabric-drop-in c '/.*libfabric.* offers .+' "${cc[@]}" "${fabric_flags[@]}"
done_testing
