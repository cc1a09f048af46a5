# shellcheck shell=bash
# The preloaded library against shapes.c, with stand-ins for MPI and the drop-in.
# The caller sets COMPILER, a list of words, and defines `preloaded PROGRAM...`.

compile() {
    # shellcheck disable=SC2086 # A list of words.
    $COMPILER -O1 -fPIC -o "$SCRATCH/$1" "${@:2}"
}

# make_shapes NAME MPI ARGUMENT...
make_shapes() {
    compile "$1" test/takeover/shapes.c "$SCRATCH/$2" -Wl,-rpath,"$SCRATCH" "${@:3}"
}

make_mpi() { compile "$1" -DMPI -shared -Wl,-soname,"$1" test/takeover/stand_in.c; }

# check_shapes LANDING-PAD: $SCRATCH/libofishim-preload.so is in place.
check_shapes() {
    local kind before expected="alias 1, world 8
short 2 3 4, padded 5
neighbours 7 7 7
kept 7 7
indirect 6, pad $1
profiled 108
arguments 123456789
writable code 0"
    mkdir "$SCRATCH/mpich"
    compile mpich/takeover-comex.so -shared test/takeover/stand_in.c
    make_mpi libmpi.so.12

    for kind in -pie -no-pie; do
        make_shapes shapes libmpi.so.12 $kind
        before=$(cksum <"$SCRATCH/shapes")
        run preloaded "$SCRATCH/shapes"
        is "$kind: every shape is redirected, and no page is writable and executable" "$OUTPUT" "$expected"
        is 'the file is unchanged' "$(cksum <"$SCRATCH/shapes")" "$before"
    done
    check_fails 'a function without a counterpart stops, with its name' \
        'it called ARMCI_Novelty, which' preloaded "$SCRATCH/shapes" novelty

    compile host -DHOST test/takeover/stand_in.c -ldl
    make_shapes late.so libmpi.so.12 -shared -s
    run preloaded "$SCRATCH/host" "$SCRATCH/late.so"
    is 'a stripped library that is loaded later is served' "$OUTPUT" "$expected"
    echo '{ global: run; local: *; };' >"$SCRATCH/hide.map"
    make_shapes hidden.so libmpi.so.12 -shared -Wl,--version-script="$SCRATCH/hide.map"
    run preloaded "$SCRATCH/host" "$SCRATCH/hidden.so"
    is 'so is one that hides its ARMCI' "$OUTPUT" "$expected"

    make_shapes folded libmpi.so.12 -DFOLDED
    check_fails 'code that another function shares is refused' \
        'gave PARMCI_PutS and unrelated the same code' preloaded "$SCRATCH/folded"
    unlike 'before the program starts' "$OUTPUT" '^alias'
}
