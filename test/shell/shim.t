#!/bin/bash
# One rule holds for the drop-in, the ofishim-fabric archives and the table.
# shellcheck disable=SC2046,SC2086 # Compilers and flags are lists of words.
. test/harness/tap.sh

LIB=$(realpath "$TEST_BUILD")/lib
DROP_IN=$LIB/ofishim/libfabric
OFISHIM=$TEST_BUILD/bin/ofishim
export PKG_CONFIG_PATH=$LIB/pkgconfig:${PKG_CONFIG_PATH:-}
unset OFISHIM_PROVIDER OFISHIM_INTERFACE OFISHIM_LIBRARY

build() { $TEST_CC -o "$SCRATCH/$1" test/loader/offers.c "${@:2}" $TEST_FABRIC_CFLAGS; }
providers() { awk '$1 == "offer" { print $2 }' <<<"$OUTPUT" | uniq | xargs; }
warnings() { grep -c '^ofishim: ' <<<"$OUTPUT"; }

build plain $TEST_FABRIC_LIBS
build table -DBY_TABLE $(pkg-config --cflags --libs ofishim) -Wl,-rpath,"$LIB"
build archive $(pkg-config --cflags --libs ofishim-fabric) -Wl,-rpath,"$LIB"
build static $(pkg-config --cflags --libs ofishim-fabric-static)
ways=(drop-in table archive static)

# by WAY [VARIABLE=VALUE...] [-- ARGUMENT]
by() {
    local way=$1 variables=()
    shift
    while [[ ${1:-} == *=* ]]; do
        variables+=("$1")
        shift
    done
    [[ $way != drop-in ]] || variables+=(LD_LIBRARY_PATH="$DROP_IN") way=plain
    env "${variables[@]}" timeout 60 "$SCRATCH/$way" "${@:2}"
}

own=$(by plain)
like 'libfabric has offers of its own' "$own" '^offer sockets lo'
for way in "${ways[@]}"; do
    is "$way: with no setting, they come as they are" "$(by $way 2>&1)" "$own"
    run by $way OFISHIM_PROVIDER='efa, Sockets, tcp;ofi_rxm' OFISHIM_INTERFACE=lo -- sockets
    is "$way: the settings narrow and order them" "$(grep '^offer' <<<"$OUTPUT" | uniq | xargs)" \
        'offer sockets lo offer tcp;ofi_rxm lo'
    like "$way: a fallback is told" "$OUTPUT" '^ofishim: warning: falling back to sockets on lo; efa: '
    is "$way: once" "$(warnings)" 1
done

is '"tcp" means what it does in FI_PROVIDER' "$(by table OFISHIM_PROVIDER=tcp)" "$(by plain FI_PROVIDER=tcp)"
run by table OFISHIM_PROVIDER=efa,sockets PMI_RANK=1
is 'only the first rank tells of a fallback' "$(providers) $(warnings)" 'sockets 0'
run by static OFISHIM_PROVIDER='tcp;ofi_rxm,tcp' -- 'tcp;ofi_rxm'
is "a layered provider's core is no fallback" "$STATUS $(warnings)" '0 0'
check_output 'a provider that the program passes over is' 'falling back to sockets; .* names tcp first' \
    by archive OFISHIM_PROVIDER=tcp,sockets -- sockets
check_output 'and so is an interface that is missing' 'falling back to .* on lo; .* names absent0' \
    by table OFISHIM_INTERFACE=absent0,lo

export TEST_FAKE_PROVIDERS=psm3,cxi TEST_FAKE_DOMAINS=nic0,nic1
run by table OFISHIM_LIBRARY="$TEST_FAKE_LIBRARY" OFISHIM_INTERFACE=nic1,nic0
is "a list of interfaces orders each provider's own" "$(xargs <<<"${OUTPUT//offer/}")" \
    'psm3 nic1 psm3 nic0 cxi nic1 cxi nic0'
check_fails 'a bad setting is named' 'OFISHIM_PROVIDER' by table OFISHIM_PROVIDER='a^b'

unlike 'the archive needs no libfabric to start' "$(readelf -d "$SCRATCH/archive")" 'libfabric\.so'
for way in archive drop-in; do
    check_fails "$way: without one, it says so" '^ofishim: error: .*libfabric was not found at /absent' \
        by $way OFISHIM_LIBRARY=/absent
    like "$way: and fi_getinfo fails" "$OUTPUT" '^failed: libfabric could not be loaded'
done

# fi_fabric2 shows which headers the shim takes the program to have.
mkdir -p "$SCRATCH/later/rdma"
cat >"$SCRATCH/later/rdma/fabric.h" <<'END'
#include_next <rdma/fabric.h>
#undef FI_MAJOR_VERSION
#define FI_MAJOR_VERSION 2
int fi_fabric2(struct fi_info *, struct fid_fabric **, uint64_t, void *);
END
cat >"$SCRATCH/later.c" <<'END'
#include <rdma/fabric.h>
int main(void)
{
    struct fi_info *list;
    struct fid_fabric *fabric;
    if (fi_getinfo(FI_VERSION(1, 15), 0, 0, 0, 0, &list) || fi_fabric2(list, &fabric, 0, 0)) return 1;
    fi_freeinfo(list);
    return fi_close(&fabric->fid);
}
END
$TEST_CC -o "$SCRATCH/later/program" "$SCRATCH/later.c" $(pkg-config --cflags --libs ofishim-fabric) \
    -I"$SCRATCH/later" $TEST_FABRIC_CFLAGS -Wl,-rpath,"$LIB"
check "the archive follows the program's headers, and not ours" \
    by later/program OFISHIM_LIBRARY="$TEST_FAKE_LIBRARY"

if [[ -n $TEST_SANITIZE ]]; then
    skip 'wholly static links, and ofishim run' 'a sanitizer allows neither'
    done_testing
    exit
fi

if can_link -static; then
    check 'a wholly static program links' build whole -DBY_TABLE -static $(pkg-config --cflags --libs --static ofishim)
    check_fails 'a wholly static program is told what to link' 'link it with ofishim-static' by whole
else
    skip 'a wholly static program' 'there is no static C library'
fi
if can_link -Wl,-u,fi_getinfo $TEST_FABRIC_STATIC_LIBS; then
    check 'static mode links with libfabric.a' build unshared $(pkg-config --cflags --libs --static ofishim-fabric-static)
    run by unshared OFISHIM_PROVIDER='sockets,tcp' -- 'tcp;ofi_rxm'
    like 'static mode works on libfabric.a' "$STATUS $(providers)" '^0 sockets tcp;ofi_rxm( tcp)?$'
    unlike 'and then needs no shared one' "$(readelf -d "$SCRATCH/unshared")" 'libfabric\.so'
else
    skip 'static mode on libfabric.a' 'libfabric.a or a library that it needs is missing'
fi

if [[ ! -x $OFISHIM ]]; then
    skip 'ofishim run' 'built without the tool'
    done_testing
    exit
fi

# Each of these is pinned to the fake, so the drop-in must both get in and find that library.
fake=("$TEST_FAKE_LIBRARY" "-Wl,--disable-new-dtags,-rpath,${TEST_FAKE_LIBRARY%/*}")
build pinned "${fake[@]}"
build component.so -shared -fPIC "${fake[@]}"
$TEST_CC -o "$SCRATCH/opener" test/loader/opener.c -ldl
reaches() {
    run "$OFISHIM" run --provider cxi -- "${@:2}"
    is "ofishim run --provider reaches $1" "$(providers) $(warnings)" 'cxi 0'
}
reaches 'a program with an RPATH' "$SCRATCH/pinned"
reaches 'one behind a script' sh -c "$SCRATCH/pinned"
reaches 'a component that is loaded later' "$SCRATCH/opener" "$SCRATCH/component.so"
perl -0777 -pe 's/libfabric\.so\.1/libfab-x2.so.1/g' "$TEST_FAKE_LIBRARY" >"$SCRATCH/libfab-x2.so.1"
build wheel.so -shared -fPIC "$SCRATCH/libfab-x2.so.1" -Wl,-rpath,"$SCRATCH"
reaches 'a libfabric under another name' "$SCRATCH/opener" "$SCRATCH/wheel.so"
run env OFISHIM_INTERFACE=nic1 "$OFISHIM" run sh -c "$SCRATCH/pinned"
is 'and so do the variables' "$(xargs <<<"${OUTPUT//offer/}")" 'psm3 nic1 cxi nic1'
if [[ -n $TEST_OWN_CXX_RUNTIME ]]; then
    unlike 'the drop-in brings no C++ library with it' "$(readelf -d "$DROP_IN/libfabric.so.1")" libstdc
else
    skip 'the drop-in brings no C++ library with it' 'there is no static one to link into it'
fi

if have_mpi openmpi 'beside our ARMCI'; then
    build beside-armci -Wl,--no-as-needed "$LIB/ofishim/openmpi/libarmci.so.0" "${fake[@]}" \
        -Wl,-rpath,"$LIB/ofishim/openmpi"
    run "$OFISHIM" run --provider cxi -- sh -c "$SCRATCH/beside-armci"
    is 'beside our ARMCI, an MPI keeps its own choice' "$(providers)" 'psm3 cxi'
fi
if can_link -Wl,-u,fi_getinfo $TEST_FABRIC_STATIC_LIBS; then
    build holder $TEST_FABRIC_STATIC_LIBS
    check_output 'a libfabric that cannot be reached is told of' 'warning: .*has libfabric linked into it' \
        "$OFISHIM" run --provider sockets "$SCRATCH/holder"
else
    skip 'a program that holds libfabric' 'libfabric.a or a library that it needs is missing'
fi

done_testing
