#!/bin/bash
# ofishim run: the loader really takes the drop-in that fits, or the user is told why none can.
. test/harness/tap.sh
. test/tool/programs.sh

for mpi in openmpi mpich; do
    have_mpi $mpi "the drop-ins of $mpi" || continue
    for kind in libarmci.so.0:comex_malloc libcomex.so.0:comex_malloc libarmci.so.1:ARMCIX_Group_dup; do
        soname=${kind%:*}
        make_armci_program "$mpi-$soname" $mpi "$soname" "${kind#*:}"
        run env LD_DEBUG=libs "$OFISHIM" run -- "$SCRATCH/$mpi-$soname"
        like "$soname under $mpi is replaced" "$OUTPUT" "calling init: $DROPINS/$mpi/$soname"
    done
done

if have_mpi openmpi 'ARMCI programs'; then
    program=$SCRATCH/openmpi-libarmci.so.0
    check_output 'alone, the program has its own ARMCI' "^library $SCRATCH/" "$program"

    # shellcheck disable=SC2016 # It must not be expanded.
    run "$OFISHIM" run --provider 'tcp;ofi_rxm' -- "$program" '' 'a b' -- --help '[x,y]' '$HOME' --provider
    is 'arguments arrive intact' "$(sed -n 2p <<<"$OUTPUT")" \
        "arguments <> <a b> <--> <--help> <[x,y]> <\$HOME> <--provider>"
    like 'so does the provider' "$OUTPUT" '^provider tcp;ofi_rxm$'
    is "the exit status is the program's" "$STATUS" 7

    run env PATH="$SCRATCH" "$OFISHIM" run --provider=tcp "${program##*/}" --version -- x
    like 'the program is found on PATH, and -- is optional' "$OUTPUT" '^arguments <--version> <--> <x>$'
    check_output 'as by mpirun, it is also found in the working folder' "^library $DROPINS/" \
        env -C "$SCRATCH" "$OFISHIM" run "${program##*/}"

    make_armci_program pinned openmpi libarmci.so.0 comex_malloc disable
    check_output 'an RPATH beats LD_LIBRARY_PATH' "^library $SCRATCH/" \
        env LD_LIBRARY_PATH="$DROPINS/openmpi" "$SCRATCH/pinned"
    check_output 'but not ofishim run' "^library $DROPINS/openmpi/" "$OFISHIM" run "$SCRATCH/pinned"

    make_library both.lib openmpi libcomex.so.0 comex_malloc
    make_library both.lib openmpi libarmci.so.0 comex_malloc
    make_program both openmpi -Wl,--no-as-needed "$SCRATCH"/both.lib/lib{comex,armci}.so.0 \
        -Wl,--disable-new-dtags,-rpath,"$SCRATCH/both.lib"
    check_output 'nor when libcomex comes first' "^library $DROPINS/openmpi/" "$OFISHIM" run "$SCRATCH/both"

    echo 'const char variable[] = "ARMCI_STRIDED_METHOD";' >"$SCRATCH/mention.c"
    make_program mention openmpi "$SCRATCH/mention.c" "$program.lib/libarmci.so.0"
    check_output "naming ARMCI-MPI's variable does not make ARMCI static" "^library $DROPINS/openmpi/" \
        "$OFISHIM" run "$SCRATCH/mention"

    mkdir "$SCRATCH/other" && cp "$TEST_BUILD/lib/libofishim.so.1" "$SCRATCH/other"
    check_output "another installation's library does not hide the drop-ins" "^library $DROPINS/openmpi/" \
        env LD_LIBRARY_PATH="$SCRATCH/other" "$OFISHIM" run "$program"

    rm -r "$program.lib"
    check_output 'the original need not exist' "^library $DROPINS/openmpi/" "$OFISHIM" run "$program"

    printf '#!/bin/sh\nexec "%s"\n' "$program" >"$SCRATCH/script"
    chmod +x "$SCRATCH/script"
    check_output 'behind a script, --dropin supplies it' "^library $DROPINS/openmpi/" \
        "$OFISHIM" run --dropin OpenMPI "$SCRATCH/script"

    make_program stripped openmpi -s test/takeover/held_comex.c
    check_fails 'a stripped ARMCI is refused' 'it was stripped' "$OFISHIM" run "$SCRATCH/stripped"
    is 'with a status of its own' "$STATUS" 125
    unlike 'and the program does not start' "$OUTPUT" '^arguments'
    echo 'const char library[] = "libfabric.so";' >"$SCRATCH/opens.c"
    make_program port openmpi -s test/takeover/held_comex.c "$SCRATCH/opens.c"
    check_output 'one that opens libfabric runs, with a warning' 'warning.*keeps its own ARMCI' \
        "$OFISHIM" run "$SCRATCH/port"
fi

# shellcheck disable=SC2086 # A list of words.
make_program fabric none -DSYMBOL=fi_getinfo $TEST_FABRIC_LIBS
check_output 'a libfabric program gets that drop-in' "^library $DROPINS/libfabric/" \
    "$OFISHIM" run "$SCRATCH/fabric"

make_program native none -DSYMBOL=ofishim_open -L"$TEST_BUILD/lib" -lofishim
check_output "ofishim's own programs are given its library" '^library .*/libofishim.so.1$' \
    "$OFISHIM" run "$SCRATCH/native"

# shellcheck disable=SC2016 # Expanded by the program.
check_output 'the search path gains no empty entry' "^$DROPINS/libfabric\$" \
    env -u LD_LIBRARY_PATH "$OFISHIM" run --dropin libfabric sh -c 'echo "$LD_LIBRARY_PATH"'
check 'a program with nothing to replace may be a wrapper, and runs' "$OFISHIM" run true
check_fails 'a missing program is named' "no 'no such' on PATH" "$OFISHIM" run 'no such'
is 'with the usual status' "$STATUS" 127
chmod -x "$SCRATCH/fabric"
check_fails 'so is one that cannot be executed' 'cannot run .*Permission denied' \
    "$OFISHIM" run "$SCRATCH/fabric"
run "$OFISHIM" run "$SCRATCH"
is 'and a folder, with the usual status' "$STATUS" 126
install /dev/null "$SCRATCH/empty"
check 'an empty script runs, as it does in a shell' "$OFISHIM" run "$SCRATCH/empty"
check_fails 'a program is required' 'run needs a program' "$OFISHIM" run --provider tcp --
check_fails 'an unknown option is not taken for the program' '--provder' "$OFISHIM" run --provder tcp true

done_testing
