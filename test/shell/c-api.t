#!/bin/bash
# The programs in docs/c-api.md compile, and print what the page says.
. test/harness/tap.sh
export OFISHIM_INTERFACE=${OFISHIM_INTERFACE:-lo}
page=docs/c-api.md

# try LANGUAGE COMPILER...
try() {
    local source=$SCRATCH/first.$1 promised
    sed -n "/^\`\`\`$1\$/,/^\`\`\`\$/{/^\`\`\`/!p}" "$page" >"$source"
    # shellcheck disable=SC2016 # The backquotes are Markdown's.
    promised=$(sed -n "/^\`\`\`$1\$/,\$p" "$page" | sed -n 's/^It prints `\([^`]*\)`.*/\1/p' | head -n 1)
    check "the $1 program compiles" "${@:2}" -Wall -Wextra -Werror -Iinclude "$source" \
        -L"$TEST_BUILD/lib" -Wl,-rpath,"$TEST_BUILD/lib" -lofishim -o "$SCRATCH/first"
    check_output "the $1 program prints \"$promised\"" "^${promised:?}\$" "$SCRATCH/first"
}

read -ra cc <<<"$TEST_CC"
read -ra cxx <<<"$TEST_CXX"
try c "${cc[@]}" -std=c11
try cpp "${cxx[@]}" -std=c++20
done_testing
