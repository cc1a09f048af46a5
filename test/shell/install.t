#!/bin/bash
# An installation that was staged and then moved serves every way of building against it.
# shellcheck disable=SC2046,SC2086,SC2206,SC2207 # Compilers and flags are lists of words.
. test/harness/tap.sh

[[ -z $TEST_SANITIZE ]] || skip_all 'a sanitized build is not for installing'

# The variables of the make that runs us carry over, so nothing is built again.
stage() {
    make --no-print-directory --jobs=1 --assume-old=all "$1" DESTDIR="$SCRATCH/stage" prefix=/opt/o
}

check 'make install' stage install
is 'everything is inside the prefix' "$(find "$SCRATCH/stage" ! -type d ! -path '*/opt/o/*')" ''
prefix=$SCRATCH/moved
cp -a "$SCRATCH/stage/opt/o" "$prefix"
check 'make uninstall' stage uninstall
is 'leaves no file, and no folder of ours' "$(find "$SCRATCH/stage" ! -type d -o -name 'ofishim*')" ''

is 'no link is broken or absolute' "$(find "$prefix" -xtype l -o -lname '/*')" ''
is 'no text names the build or the first prefix' \
    "$(grep -rIlF -e "$TEST_BUILD" -e "$TEST_SOURCE" -e /opt/o "$prefix")" ''
is 'no search path is absolute' "$(find "$prefix" -type f -executable -exec readelf -d {} + |
    grep -E 'R(UN)?PATH' | grep -F "$TEST_BUILD")" ''

libdir=$(dirname "$(find "$prefix" -type f -name libofishim.a)")
export PKG_CONFIG_PATH=$libdir/pkgconfig:${PKG_CONFIG_PATH:-} OFISHIM_INTERFACE=lo

# try NAME PATTERN ARGUMENT...: links a program, and runs it.
try() {
    run $TEST_CC -o "$SCRATCH/client" "${@:3}"
    ((STATUS == 0)) || { fail "$1" "$OUTPUT"; return; }
    check_output "$1" "$2" "$SCRATCH/client"
}

loaded='^got 42 by /.*libfabric.*: 1$'
try 'pkg-config ofishim' "$loaded" test/install/client.c $(pkg-config --cflags --libs ofishim) \
    -Wl,-rpath,"$libdir"
try 'with --static, for the archive' "$loaded" test/install/client.c \
    $(pkg-config --cflags --static --libs ofishim | sed 's/-lofishim/-l:libofishim.a/')
try 'ofishim-static' '^got 42 by \(static\).*: 1$' test/install/client.c \
    $(pkg-config --cflags --libs ofishim-static)
if $TEST_CC -shared -o "$SCRATCH/nothing" -l:libfabric.a $(pkg-config --static --libs libfabric) 2>/dev/null; then
    try 'with --static, no shared libfabric is loaded' '^got 42 by \(static\).*: 0$' \
        test/install/client.c $(pkg-config --cflags --static --libs ofishim-static)
else
    skip 'libofishim-static.a with libfabric.a' 'libfabric.a or a library that it needs is missing'
fi

for mpi in openmpi mpich; do
    have_mpi $mpi "the ARMCI prefixes of $mpi" || continue
    cflags=TEST_MPI_CFLAGS_$mpi libs=TEST_MPI_LIBS_$mpi
    for abi in comex armci-mpi; do
        module=ofishim-$abi-$mpi
        build=(test/install/armci_client.c $(pkg-config --cflags $module) ${!cflags})
        LD_LIBRARY_PATH=$libdir/ofishim/$mpi try "pkg-config $module" '^got 42$' "${build[@]}" \
            $(pkg-config --libs $module) ${!libs}
        try 'and its archive' '^got 42$' "${build[@]}" \
            "$(pkg-config --variable=libdir $module)/libarmci.a" ${!libs}
    done
done

if command -v cmake >/dev/null; then
    check 'find_package(ofishim)' env CC="$TEST_CC" cmake -S test/install -B "$SCRATCH/cmake" \
        -DCMAKE_PREFIX_PATH="$prefix" -DFABRIC_LIBS="$TEST_FABRIC_LIBS"
    check 'its targets link' env -u MAKEFLAGS cmake --build "$SCRATCH/cmake"
    for target in ofishim archive static; do
        check_output "ofishim::$target runs" '^got 42' "$SCRATCH/cmake/by-$target"
    done
    for target in fabric fabric-static; do
        run env OFISHIM_PROVIDER=sockets "$SCRATCH/cmake/by-$target"
        is "ofishim::$target obeys the settings" "$(uniq <<<"$OUTPUT")" 'offer sockets lo'
    done
    check "ofishim::fabric records the target's own headers" "$SCRATCH/cmake/own-headers"
else
    skip 'the CMake package' 'cmake is not installed'
fi

if [[ ! -x $prefix/bin/ofishim ]]; then
    skip 'the module file' 'built without the tool'
elif modulecmd=$(command -v modulecmd); then
    # shellcheck disable=SC2016 # Expanded inside.
    check_output 'after module load, the tool is the moved one' "^  ok +ofishim .* in $libdir\$" \
        env MODULEPATH="$prefix/share/modulefiles" \
        bash -c 'eval "$("$0" bash load ofishim)" && ofishim doctor' "$modulecmd"
else
    skip 'the module file' 'environment-modules is not installed'
fi

done_testing
