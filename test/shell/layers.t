#!/bin/bash
# A folder of src includes only the folders below it, as docs/architecture.md draws them.
. test/harness/tap.sh

# includes_only FOLDER ALLOWED...
includes_only() {
    local allowed=$*
    is "$1 includes only: ${*:2}" \
        "$(grep -rE '^#include "[a-z]+/' "src/$1" | grep -vE "\"(${allowed// /|})[/.]")" ''
}

below=()
for level in base kernels loader device ofi negotiation shim progress transport memory \
    collective 'rma tagged channel' runtime api; do
    read -r -a folders <<<"$level"
    for folder in "${folders[@]}"; do includes_only "$folder" "${below[@]}"; done
    below+=("${folders[@]}")
done

# These are clients of the C ABI. Only the libfabric drop-in shares the library's state. The list of
# loaded files has none, and the annotated locks, the status record, the table of launchers and the
# text helpers are headers alone.
includes_only dropin/armci base/launchers base/mutex base/search_path dropin/launch dropin/arrived_rank dropin/mpi_group preload
includes_only dropin/mpi base/deferred_failure base/launchers base/mutex dropin/launch dropin/arrived_rank dropin/mpi_group loader/loaded_files preload
includes_only dropin/libfabric base loader shim
includes_only preload base/launchers
includes_only tool base/mutex base/status_record base/text dropin/launch preload

# in_code PATTERN PATH...: the lines that match outside comments and includes.
in_code() {
    grep -rnP --include='*.[ch]' --include='*.[ch]pp' "^(?!#include)(?:(?!//).)*?$1" "${@:2}"
}

# The tool's advice may mention a provider. Nothing else has one in a string.
names=$(grep -oP '(name = |over_tcp\()"\K[^"]+' src/ofi/quirks.cpp | tr ';' '\n' | sort -u | paste -sd'|')
like 'the quirk table names providers' "|$names|" '\|tcp\|.*\|verbs\|'
is 'nothing else does' "$({
    in_code "\"[^\"]*(?<![\\w/])($names)(?![\\w/])[^\"]*\"" "${below[@]/#/src/}" src/dropin src/preload
    in_code "\"(;?($names))+\"" src/tool
} | grep -v '^src/ofi/quirks.cpp:')" ''

# They free or shift the list that another thread's getenv may be reading.
is 'the library and the drop-ins do not call setenv or its kin' \
    "$(in_code '\b(set|put|unset|clear)env\(' "${below[@]/#/src/}" src/dropin)" ''

is 'every folder has a place' "$(cd src && printf '%s\n' * dropin/* | sort)" \
    "$(printf '%s\n' "${below[@]}" dropin dropin/{armci,launch.hpp,libfabric,mpi,mpi_group.hpp,arrived_rank.hpp} preload tool | sort)"
done_testing
