#!/bin/bash
# Nothing that we install depends on the libstdc++ of the user's environment.
. test/takeover/jobs.sh
[[ -n $TEST_OWN_CXX_RUNTIME && -z $TEST_SANITIZE ]] || skip_all 'this build has no C++ library of its own'

mapfile -t files < <(find "$TEST_BUILD"/{bin,lib} -type f \( -name '*.so*' -o -name ofishim \))
like 'the files are found' "${files[*]}" 'mpi-windows\.so'
needers=
for file in "${files[@]}"; do
    ! readelf -d "$file" | grep -q 'NEEDED.*libstdc++' || needers+=" $file"
done
is 'none needs libstdc++' "$needers" ''
is 'or exports any of it' "$(nm -D --defined-only "${files[@]}" | grep -E ' (_Z|__cxa|__gxx|_Unwind)')" ''
is 'or needs a recent libgcc_s' "$(nm -D "${files[@]}" | grep -E '@GCC_([5-9]|[1-9][0-9])\.')" ''

mpi=${MPIS[0]}
make_comex comex "$mpi"
mkdir "$SCRATCH/old"
with_mpi none -shared -o "$SCRATCH/old/libstdc++.so.6" -xc - -xnone \
    -Wl,--version-script=<(echo 'GLIBCXX_3.4 {};') <<<'int nothing;'
check_output 'a job runs beside an old one' '^ +put +shared +2 ' \
    launch "$mpi" 2 env LD_LIBRARY_PATH="$SCRATCH/old" "$OFISHIM" run "$SCRATCH/comex"

check_output "a program's exception is caught in the library" 'from the program' \
    env OFISHIM_INTERFACE=lo "$TEST_BUILD/test/tool/thrower"
done_testing
