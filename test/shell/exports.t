#!/bin/bash
# What libofishim exports and needs. `make abi-check` compares all libraries with the last release.
. test/harness/tap.sh

library=$TEST_BUILD/lib/libofishim.so

exported() { nm -D --defined-only "$1" | awk '$2 != "A" { sub(/@.*/, "", $3); print $3 }' | sort -u; }
dynamic() { readelf -d "$1" | sed -n "s/.*($2).*\[\(.*\)\]/\1/p"; }

listed=$(sed -n 's/^ *\(ofishim_[a-z0-9_]*\);/\1/p' src/api/libofishim.map | sort)
declared=$(cat include/ofishim/*.h | tr '\n' ' ' |
    grep -oP 'OFISHIM_API [\w *]*?\K\bofishim_\w+(?=\()' | sort)
like 'the export list is read' "$listed" '^ofishim_open$'
check 'it has what the headers declare' diff <(echo "$declared") <(echo "$listed")
check 'the library exports just that' diff <(echo "$listed") <(exported "$library")

is 'its SONAME' "$(dynamic "$library" SONAME)" libofishim.so.1
like 'it needs the C library' "$(dynamic "$library" NEEDED)" '^libc\.so'
unlike 'but neither libfabric nor MPI' "$(dynamic "$library" NEEDED)" 'fabric|mpi'
like 'it is never unloaded' "$(readelf -d "$library")" NODELETE
is 'static link mode opens no library but the CUDA driver' \
    "$(nm -A --undefined-only "$TEST_BUILD/lib/libofishim-static.a" | grep -E ' dlm?open$' | cut -d : -f 2)" cuda.cpp.o

done_testing
