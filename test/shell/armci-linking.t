#!/bin/bash
# What the drop-ins export, and how programs link to them, in a prefix that has been moved.
. test/dropin/armci/launch.sh
cp -a "$TEST_BUILD/lib" "$SCRATCH/lib"

exports() { nm --dynamic --defined-only --format=just-symbols "$@" | sort -u; }

# declared MPI PREFIX: the functions and variables of its headers.
declared() {
    local flags=TEST_MPI_CFLAGS_$1
    # shellcheck disable=SC2086
    cat "$2"/include/*.h | $TEST_CC ${!flags} -I"$2/include" -E -P -x c - |
        grep -oE '\b(P?ARMCIX?|p?armci|comex)_\w+ ?\(|ARMCI_COMM_WORLD|dassertp_fail' | tr -d ' (' | sort -u
}

cat >"$SCRATCH/program.f90" <<'END'
program hello
    use iso_c_binding
    interface
        integer(c_int) function init() bind(c, name='ARMCI_Init')
            import
        end function
        integer(c_int) function ranks() bind(c, name='armci_msg_nproc')
            import
        end function
    end interface
    integer :: status
    status = init()
    print '(a,i0)', 'ranks=', ranks()
    call MPI_Finalize(status)
end program
END
cat >"$SCRATCH/program.c" <<'END'
#include <armci.h>
#include <ofishim/mpi.h>
#include <stdio.h>

int main(void)
{
    ARMCI_Init();
    if (ofishim_mpi_group(MPI_COMM_NULL).size != 0) return 1;
    const ofishim_group group = ofishim_mpi_group(MPI_COMM_WORLD);
    int all[2];
    if (group.allgather(group.user, &group.rank, all, sizeof(int)) != 0) return 1;
    printf("ranks=%d,%d,%d\n", armci_msg_nproc(), group.size, all[0] + all[1]);
    return MPI_Finalize();
}
END

for mpi in "${MPIS[@]}"; do
    folder=$SCRATCH/lib/ofishim/$mpi
    for library in libarmci.so.0 libarmci.so.1 libcomex.so.0; do
        check_output "$mpi: $library has its name" "SONAME.*\[$library\]" readelf -d "$folder/$library"
    done
    is "$mpi: libcomex exports the comex calls of libarmci" "$(exports "$folder/libcomex.so.0")" \
        "$(exports "$folder/libarmci.so.0" | grep ^comex_)"

    for abi in comex armci-mpi; do
        prefix=$folder/$abi
        is "$mpi, $abi: the exports are what the headers declare" \
            "$(exports "$prefix/lib/libarmci.so" | grep -v 'ofishim_armci_state\|odr_asan')" \
            "$(declared "$mpi" "$prefix")"
        is "$mpi, $abi: each profiled call is weak" \
            "$(nm --dynamic "$prefix/lib/libarmci.so" | awk '$2 == "W" { print $3 }' | sort)" \
            "$(exports "$prefix/lib/libarmci.so" | sed -n 's/^P\(ARMCI\)/\1/p; s/^p\(armci\)/\1/p' | sort)"
    done

    mpicc=TEST_MPICC_$mpi
    prefix=$folder/comex
    compile=("${!mpicc}" ${TEST_SANITIZE:+"-fsanitize=$TEST_SANITIZE"} -I"$prefix/include" -Iinclude
        -o "$SCRATCH/program" "$SCRATCH/program.c" -L"$prefix/lib" -larmci)
    check "$mpi: a bare -larmci links from C" "${compile[@]}" -Wl,-rpath,"$prefix/lib"
    DROP_INS=$SCRATCH check_output 'and runs by its rpath' '^ranks=2,2,1$' \
        launch "$mpi" 2 "$SCRATCH/program"

    rm "$prefix/lib/libarmci.so"
    check "$mpi: a bare -larmci links statically from C" "${compile[@]}"
    unlike 'and needs no library of ours' "$(readelf -d "$SCRATCH/program")" 'NEEDED.*(armci|ofishim)'
    mpif90=${!mpicc/mpicc/mpif90}
    if "$mpif90" --version &>/dev/null; then
        check "$mpi: and from Fortran" "$mpif90" ${TEST_SANITIZE:+"-fsanitize=$TEST_SANITIZE"} \
            -o "$SCRATCH/program" "$SCRATCH/program.f90" -L"$prefix/lib" -larmci
        DROP_INS=$SCRATCH check_output 'and runs' '^ranks=1$' launch "$mpi" 1 "$SCRATCH/program"
    else
        skip "$mpi: and from Fortran" 'no Fortran compiler'
    fi
done

original=$($TEST_CC -print-file-name="libarmci-${MPIS[0]}.a")
if [[ -f $original ]]; then
    # Its other symbols are internals and data that no header declares.
    is "nothing that ARMCI-MPI offers is missing" "$(comm -23 <(nm --extern-only --defined-only \
        "$original" | awk '$2 ~ /[TW]/ && $3 ~ /^(P?ARMCIX?|p?armci)_/ { print $3 }' | sort -u) \
        <(exports "$TEST_BUILD/lib/ofishim/${MPIS[0]}/libarmci.so.1"))" ''
else
    skip 'nothing that ARMCI-MPI offers is missing' 'it is not installed'
fi
done_testing
