#!/bin/bash
# ofishim doctor: each finding is right, and each cure works.
. test/harness/tap.sh
. test/tool/programs.sh
export OFISHIM_INTERFACE=lo

examine() { "$OFISHIM" doctor --program-only "$SCRATCH/$1"; }

check_output 'a sound machine passes' '^  ok +libfabric [0-9]+\.[0-9]+ at /' \
    env OFISHIM_TIMEOT=5 bash -c 'ulimit -n 256 && exec "$@"' - "$OFISHIM" doctor
like 'after a transfer through the provider' "$OUTPUT" '^  ok .* two processes, through .* on lo$'
like 'and one through shared memory' "$OUTPUT" '^  ok .* two processes, through shared memory$'
like 'a low limit is a warning' "$OUTPUT" '^  warning +open files \(ulimit -n\): 256'
like 'so is a misspelt setting' "$OUTPUT" '^  warning .*OFISHIM_TIMEOT.*OFISHIM_TIMEOUT'
echo kept >"$SCRATCH/run.json"
run env OFISHIM_SHARED_MEMORY=off OFISHIM_STATS="$SCRATCH/run.json" "$OFISHIM" doctor
unlike 'shared memory is not tried when it is off' "$OUTPUT" 'through shared memory'
is "a job's statistics are left alone" "$(cat "$SCRATCH"/run*.json)" kept
check_fails 'a missing libfabric is a fault' "^  FAULT .*$SCRATCH/absent.so" \
    env OFISHIM_LIBRARY="$SCRATCH/absent.so" "$OFISHIM" doctor
like 'with its cure' "$OUTPUT" 'Cure: install libfabric'

if have_mpi openmpi 'ARMCI programs'; then
    make_armci_program shared openmpi libarmci.so.0 comex_malloc
    check_output 'a shared ARMCI is recognised' "ARMCI: ComEx ABI, in $SCRATCH/shared.lib/" examine shared
    like 'with its MPI' "$OUTPUT" 'MPI: Open MPI, in /'
    unlike 'and the program is not run' "$OUTPUT" '^arguments'
    check_output 'the line that is offered swaps it' "^library $DROPINS/openmpi/" \
        bash -c "$(grep -o 'export .*' <<<"$OUTPUT"); $SCRATCH/shared"

    make_armci_program pinned openmpi libarmci.so.1 ARMCIX_Group_dup disable
    check_output 'an RPATH is found' "libarmci.so.1 is pinned by the RPATH of $SCRATCH/pinned" examine pinned
    make_armci_program ancient openmpi libarmci.so.0 armci_init_fence
    check_fails "another ABI under ComEx's name is refused" 'build its Global Arrays again' \
        examine ancient
    make_armci_program renamed openmpi libarmci-openmpi.so.1 ARMCIX_Group_dup
    check_output 'another name is served by a takeover' "$DROPINS/openmpi/takeover-armci-mpi.so" examine renamed

    : >"$SCRATCH/shared.lib/libarmci.so.0"
    check_output 'a damaged library is replaced like a sound one' 'the drop-in .* applies' examine shared

    if can_link -larmci-openmpi; then
        make_program static openmpi -Wl,-u,ARMCI_Init -larmci-openmpi -lm
        cp "$SCRATCH/static" "$SCRATCH/stripped" && strip "$SCRATCH/stripped"
        check_output "Debian's ARMCI-MPI is found in a program" \
            'ARMCI: ARMCI-MPI ABI, linked statically' examine static
        like 'which a takeover serves' "$OUTPUT" '^  ok .*serves it by a takeover'
        check_output 'and in a stripped one' 'serves its one-sided MPI calls' examine stripped
        OFISHIM_MPI=off check_fails 'unless that way is off' 'ARMCI: ARMCI-MPI ABI, linked statically' examine stripped
        like 'when it cannot be served' "$OUTPUT" '^  FAULT .*stripped of its symbols'
        flags=$(grep -A1 'relink it, with' <<<"$OUTPUT" | tail -n 1)
        check 'the relink flags link' eval "make_program relinked openmpi $flags"
        check_output 'and cure it' "ARMCI: ofishim's, ARMCI-MPI ABI" examine relinked
        strip "$SCRATCH/relinked"
        check_output 'which shows even when stripped' 'linked with ofishim already' examine relinked
    else
        skip 'a static ARMCI-MPI' 'libarmci-mpi-dev is not installed'
    fi
fi

if have_mpi openmpi 'two MPIs' && have_mpi mpich 'two MPIs'; then
    make_armci_program foreign mpich libarmci.so.0 comex_malloc
    mkdir -p "$SCRATCH/prefix/bin" "$SCRATCH/prefix/lib/ofishim"
    cp -P "$TEST_BUILD"/lib/libofishim.so* "$SCRATCH/prefix/lib"
    cp "$OFISHIM" "$SCRATCH/prefix/bin"
    cp "$DROPINS/libofishim-preload.so" "$SCRATCH/prefix/lib/ofishim"
    ln -s "$DROPINS/openmpi" "$SCRATCH/prefix/lib/ofishim/openmpi"
    OFISHIM=$SCRATCH/prefix/bin/ofishim check_fails 'an MPI without a drop-in is named' \
        'built for another MPI: .*no drop-in for mpich' examine foreign
    like 'with its cure' "$OUTPUT" 'Cure: .*--with-mpi='
    ln -s "$DROPINS/openmpi" "$SCRATCH/prefix/lib/ofishim/mpich"
    mv "$SCRATCH/foreign.lib" "$SCRATCH/away"
    OFISHIM=$SCRATCH/prefix/bin/ofishim check_fails "so is a drop-in that needs another MPI's library" \
        'built for another MPI: it has libmpi.*the drop-in needs libmpi' examine foreign
    mv "$SCRATCH/away" "$SCRATCH/foreign.lib"

    make_library helper mpich libhelper.so unrelated
    make_program mixed openmpi "$SCRATCH/foreign.lib/libarmci.so.0" -Wl,--no-as-needed \
        "$SCRATCH/helper/libhelper.so" -Wl,-rpath,"$SCRATCH/helper"
    check_fails 'and a library of the wrong MPI' 'libhelper.so is built for another MPI' examine mixed
fi

make_program sound none -DSYMBOL=sync
size=$(stat -c %s "$SCRATCH/sound")
for length in 4 20 63 100 1000 $((size / 2)) $((size - 1)); do
    head -c $length "$SCRATCH/sound" >"$SCRATCH/cut"
    check_fails "a program cut to $length bytes is damaged" 'cut is damaged: ' examine cut
done

# overwrite OFFSET BYTES: a copy of the sound program, named "bent".
overwrite() {
    cp "$SCRATCH/sound" "$SCRATCH/bent"
    printf %b "$2" | dd of="$SCRATCH/bent" bs=1 seek="$1" conv=notrunc status=none
}
overwrite 18 '\x2b\x00'
check_fails 'a foreign processor is named' 'another kind of processor' examine bent
dynamic=$(readelf -lW "$SCRATCH/sound" | awk '$1 == "DYNAMIC" { print $2 }')
overwrite $((dynamic + 8)) '\xff\xff\xff\x7f'
check_fails 'a name outside the file is damage' "a library's name lies outside" examine bent
crashes=
for ((offset = 4; offset < 400; offset += 7)); do
    overwrite $offset '\xff\xff\xff\xff'
    run examine bent
    [[ $STATUS == 1 && $OUTPUT == *FAULT* ]] || crashes+=" $offset"
done
is 'damage anywhere in the headers ends in a finding' "$crashes" ''

printf '#!/bin/sh\n' >"$SCRATCH/script"
check_output 'a script is no fault' '^  warning .*script is a script' examine script

: >"$SCRATCH/empty"
echo 'start h2o' >"$SCRATCH/input.nw"
mkfifo "$SCRATCH/pipe"
check_fails 'an empty file' 'empty is empty' examine empty
check_fails 'a text file' 'input.nw is not an ELF program' examine input.nw
check_fails 'a pipe' 'pipe is not a regular file' examine pipe
check_fails 'a folder' 'is not a regular file' examine .
check_fails 'no file at all' 'there is no file' examine absent

done_testing
