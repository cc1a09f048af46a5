#!/bin/bash
# A driver under `ofishim run` starts NWChem with Open MPI 5, on hosts that get none of its environment.
. test/harness/tap.sh
OFISHIM=$TEST_BUILD/bin/ofishim
[[ -x $OFISHIM && $TEST_MPIS == *openmpi* ]] || skip_all 'built without the tool or without Open MPI'
have_hosts 'a driver' || { done_testing && exit; }
export OMP_NUM_THREADS=1 OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,sm,tcp

# As ASE does, it gives a shell the command that its user configured.
cat >"$SCRATCH/driver.py" <<'END'
import os, subprocess, sys
os.environ["OFISHIM_STATS"] = "on"
sys.exit(subprocess.call(sys.argv[1], shell=True))
END

package=${TEST_NWCHEMS%% *}
export NWCHEM_BASIS_LIBRARY=$package/share/nwchem/libraries/
mpirun="$package/bin/mpirun --prefix $package --bind-to none --host host1,host2"
inputs=("$TEST_SOURCE"/examples/nwchem/*.nw)
nwchem="-x OMP_NUM_THREADS -x NWCHEM_BASIS_LIBRARY $package/bin/nwchem ${inputs[0]}"

# drive LINE [WRAPPER...]
drive() {
    run timeout 600 "$WITH_HOSTS" 2 env -C "$(mktemp -d -p "$SCRATCH")" \
        PRTE_MCA_plm_ssh_agent="$TEST_SOURCE/test/tool/remote-shell" \
        "${@:2}" python3 "$SCRATCH/driver.py" "$mpirun $1"
    ENERGY=$(awk '/Total DFT energy =|CCSD total energy \/ hartree/ { last = $NF } END { if (last) printf "%.6f", last }' <<<"$OUTPUT")
}

drive "$nwchem"
stock=$ENERGY
like "on its own runtime: $stock" "$stock" '^-[0-9]+\.[0-9]{6}'
for line in "$nwchem" "-n 1 $nwchem : -n 1 $nwchem"; do
    drive "$line" "$OFISHIM" run --
    is 'under ofishim run, the energy is the same' "$STATUS $ENERGY" "0 $stock"
    like 'both ranks are on ofishim' "$OUTPUT" '^ +2 +2 +[a-z]'
    like 'which carried gets between the hosts' "$(grep -v ' shared ' <<<"$OUTPUT")" '^ +get +[a-z]+ +[1-9]'
done
done_testing
