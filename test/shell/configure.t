#!/bin/bash
# configure's options, out of tree. `make distcheck` builds that way; here make only says what it would do.
. test/harness/tap.sh

[[ -z $TEST_SANITIZE ]] || skip_all 'a sanitizer changes nothing here'
unset MAKEFLAGS MAKELEVEL
cd "$SCRATCH" || exit

configure() { "$TEST_SOURCE/configure" --disable-tool CC="$TEST_CC" CXX="$TEST_CXX" "$@"; }

mkdir -p fabric/include/rdma
# headers MAJOR MINOR
headers() { printf '#define FI_%s_VERSION %s\n' MAJOR "$1" MINOR "$2" >fabric/include/rdma/fabric.h; }
headers 1 15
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
headers 1 11
check_fails 'headers that are too old are refused' 'older than 1.15' configure --with-libfabric=fabric
mkdir -p conda/conda-meta
check_fails "conda's libfabric 2, which has none, gets its own cure" 'conda create .*libfabric=1.22' \
    configure --with-libfabric=conda

done_testing
