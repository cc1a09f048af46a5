#!/bin/bash
# Packaged NWChem gives its own energies on ofishim, and the traffic is ofishim's.
. test/harness/tap.sh
OFISHIM=$TEST_BUILD/bin/ofishim
[[ -x $OFISHIM && $TEST_MPIS == *openmpi* ]] || skip_all 'built without the tool or without Open MPI'
export OMP_NUM_THREADS=1 OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,sm,tcp

cat >"$SCRATCH/job.sh" <<'END'
#!/bin/sh
env NWCHEM_JOB=1 nice -n 0 nwchem "$1"
echo 'the script went on'
END
chmod +x "$SCRATCH/job.sh"

# job PLACES ARGUMENT...: under the package's own Open MPI 5, in an empty folder.
# PLACES is a number of ranks on this host, or a list of test hosts.
job() {
    local mpirun=(env -C "$(mktemp -d -p "$SCRATCH")" timeout 600 "$package/bin/mpirun"
        --prefix "$package" --bind-to none --map-by :oversubscribe -x PATH -x OMP_NUM_THREADS
        -x NWCHEM_BASIS_LIBRARY -x OFISHIM_STATS -x OFISHIM_RAILS)
    local -x PATH=$package/bin:$PATH NWCHEM_BASIS_LIBRARY=$package/share/nwchem/libraries/
    local -x OFISHIM_STATS=on OFISHIM_RAILS=${OFISHIM_RAILS-auto}
    if [[ $1 == host* ]]; then
        "$WITH_HOSTS" "$(grep -o host <<<"$1" | wc -l)" "${mpirun[@]}" --host "$1" "${@:2}"
    else
        OMPI_MCA_btl_tcp_if_include=lo "${mpirun[@]}" -n "$1" "${@:2}"
    fi
}

energy() { awk '/Total DFT energy =|CCSD total energy \/ hartree/ { last = $NF } END { print last }' <<<"$OUTPUT"; }

# serves NAME RANKS HOSTS PLACES COMMAND...
serves() {
    local started=$SECONDS
    run job "$4" "$OFISHIM" run -- "${@:5}"
    if ((STATUS == 0)) && awk -v ours="$(energy)" -v stock="$stock" \
        'BEGIN { exit !(ours != "" && (ours - stock) ^ 2 < 1e-12) }'; then
        pass "$1: $(energy) in $((SECONDS - started)) s"
    else
        fail "$1" "$OUTPUT" "exit status $STATUS, energy $(energy), expected $stock"
    fi
    like "$2 rank(s) compute" "$OUTPUT" "^ +nproc += +$2\$"
    like "on ofishim, which counts $3 host(s)" "$OUTPUT" "^ +$2 +$3 +[a-z]"
    like 'and carried its gets' "$OUTPUT" '^ +get +shared +[1-9]'
    (($3 == 1)) || like 'between the hosts too' "$(grep -v ' shared ' <<<"$OUTPUT")" '^ +get +[a-z]+ +[1-9]'
}

for package in $TEST_NWCHEMS; do
    name=${package##*/}
    before=$(cksum <"$package/bin/nwchem")
    check_output "$name: doctor names the way" 'serves it by a takeover' \
        "$OFISHIM" doctor --program-only "$package/bin/nwchem"
    for input in "$TEST_SOURCE"/examples/nwchem/*.nw; do
        run job 2 nwchem "$input"
        stock=$(energy)
        like "$name, ${input##*/} on its own runtime: $stock" "$stock" '^-[0-9]+\.[0-9]{8}'
        for command in nwchem "$SCRATCH/job.sh"; do
            serves "${command##*/} on one rank" 1 1 1 "$command" "$input"
            serves "${command##*/} on one host" 2 1 2 "$command" "$input"
            have_hosts "${command##*/} on two hosts" || continue
            serves "${command##*/} on two hosts" 2 2 host1:1,host2:1 "$command" "$input"
        done
    done
    have_hosts 'rails' && OFISHIM_RAILS=on OMPI_MCA_mpi_yield_when_idle=1 \
        serves 'four hosts of four ranks, with rails' 16 4 host1:4,host2:4,host3:4,host4:4 nwchem "$input"
    # Only MPI-PR reads this.
    [[ $name == *mpi_pr ]] && computing=2 || computing=4
    serves "$computing of 4 ranks, with two progress ranks" "$computing" 1 4 \
        env GA_NUM_PROGRESS_RANKS_PER_NODE=2 nwchem "$input"
    strip -w -K '*ARMCI*' -K '*armci*' -K '*comex*' -o "$SCRATCH/stripped" "$package/bin/nwchem"
    serves "stripped of all but ARMCI's symbols" 2 1 2 \
        env LD_LIBRARY_PATH="$package/lib" "$SCRATCH/stripped" "$input"
    run job 1 "$OFISHIM" run nwchem "$input" : -n 2 nwchem "$input"
    is "$name: a job with ranks that are not on ofishim stops" \
        "$STATUS, $(grep -c 'only some ranks run on ofishim' <<<"$OUTPUT") message" '125, 1 message'
    is 'the file is unchanged' "$(cksum <"$package/bin/nwchem")" "$before"
done
done_testing
