# shellcheck shell=bash
# Builds the programs that `ofishim run` and `ofishim doctor` are shown, in $SCRATCH.
OFISHIM=$TEST_BUILD/bin/ofishim
export DROPINS
DROPINS=$(realpath "$TEST_BUILD")/lib/ofishim
[[ -x $OFISHIM ]] || skip_all 'built without the tool'
# A drop-in that is preloaded comes before the sanitizer's library.
export ASAN_OPTIONS=verify_asan_link_order=0:${ASAN_OPTIONS:-}

# with_mpi MPI ARGUMENT...: compiles and links with that MPI.
with_mpi() {
    local cflags=TEST_MPI_CFLAGS_$1 libs=TEST_MPI_LIBS_$1
    # shellcheck disable=SC2086 # Lists of words.
    $TEST_CC -D_GNU_SOURCE -fPIC ${!cflags:-} "${@:2}" -Wl,--no-as-needed ${!libs:-} -ldl
}

# make_library FOLDER MPI SONAME TRAIT
make_library() {
    mkdir -p "$SCRATCH/$1"
    with_mpi "$2" -shared -DTRAIT="$4" -Wl,-soname,"$3" -o "$SCRATCH/$1/$3" test/tool/other_armci.c
}

# make_program NAME MPI ARGUMENT...; MPI may be "none".
make_program() {
    with_mpi "$2" -pie -o "$SCRATCH/$1" test/tool/probe.c "${@:3}"
}

# make_armci_program NAME MPI SONAME TRAIT [enable|disable]: finds its ARMCI by RUNPATH, or by RPATH.
make_armci_program() {
    make_library "$1.lib" "$2" "$3" "$4"
    make_program "$1" "$2" "$SCRATCH/$1.lib/$3" "-Wl,--${5:-enable}-new-dtags,-rpath,\$ORIGIN/$1.lib"
}
