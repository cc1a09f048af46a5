#!/bin/bash
# Each public header compiles alone, as C11 and as C++20, under strict warnings.
. test/harness/tap.sh

[[ -z $TEST_SANITIZE ]] || skip_all 'a sanitizer changes nothing here'

# compile_alone HEADER LANGUAGE STANDARD [FLAG...]
compile_alone() {
    local compiler=$TEST_CC
    [[ $2 == c ]] || compiler=$TEST_CXX
    # shellcheck disable=SC2086 # Both are lists of words.
    printf '#include <%s>\n' "$1" "$1" | $compiler -x "$2" -std="$3" -fsyntax-only -Iinclude \
        -Wall -Wextra -Wconversion -Wshadow -Wpedantic -Werror $TEST_FABRIC_CFLAGS "${@:4}" -
}

# check_header HEADER NAME [FLAG...]
check_header() {
    [[ $1 == *.hpp ]] || check "$2 as C11" compile_alone "$1" c c11 "${@:3}"
    check "$2 as C++20" compile_alone "$1" c++ c++20 "${@:3}"
}

for path in include/ofishim/*; do
    header=${path#include/}
    [[ $header == */mpi.h ]] || check_header "$header" "$header"
done

for mpi in openmpi mpich; do
    have_mpi $mpi "ofishim/mpi.h with $mpi" || continue
    flags=TEST_MPI_CFLAGS_$mpi
    # shellcheck disable=SC2086 # A list of words.
    check_header ofishim/mpi.h "ofishim/mpi.h with $mpi" ${!flags}
done

# shellcheck disable=SC2086 # A list of words.
unlike "the umbrella needs neither libfabric's headers nor MPI's" \
    "$($TEST_CC -M -Iinclude include/ofishim/ofishim.h)" 'rdma/|mpi\.h'

done_testing
