#!/bin/bash
# configure's options, out of tree. `make distcheck` builds that way; here make only says what it would do.
. test/harness/tap.sh

[[ -z $TEST_SANITIZE ]] || skip_all 'a sanitizer changes nothing here'
unset MAKEFLAGS MAKELEVEL
cd "$SCRATCH" || exit

configure() { "$TEST_SOURCE/configure" --disable-tool CC="$TEST_CC" CXX="$TEST_CXX" "$@"; }

mkdir -p fabric/include/rdma
touch fabric/include/rdma/fabric.h
check 'without MPI, and with a libfabric elsewhere' \
    configure --without-mpi --with-libfabric=fabric --libdir=/opt/o/lib/arch --prefix=/opt/o
check_output 'those headers are used' "-isystem $SCRATCH/fabric/include " make --dry-run install
like 'the library is built here' "$OUTPUT" "-o $SCRATCH/build/lib/libofishim.so"
unlike 'and nothing for an MPI' "$OUTPUT" 'openmpi|mpich'
check 'a pkg-config file is made' make "$SCRATCH/build/lib/pkgconfig/ofishim.pc"
# shellcheck disable=SC2016 # The variable is pkg-config's.
check 'which finds the headers from any libdir' \
    grep -qxF 'includedir=${libdir}/../../include' build/lib/pkgconfig/ofishim.pc

check_fails 'a prefix without libfabric is named' "no $SCRATCH/include/rdma/fabric.h" \
    configure --with-libfabric="$SCRATCH"
check_fails 'so is an MPI that does not work' 'absent/mpicc is no working compiler' \
    configure --with-libfabric=fabric --with-mpi="$SCRATCH/absent/mpicc"

done_testing
