#!/bin/bash
# The C and C++ APIs in MPI programs.
# shellcheck disable=SC2016,SC2154 # The backquotes are Markdown's, and the variables are make's.
. test/dropin/armci/launch.sh
[[ $TEST_MPIS == *openmpi* ]] || skip_all 'built without Open MPI'
read -ra cc <<<"$TEST_CC"
read -ra cxx <<<"$TEST_CXX"
read -ra mpi_flags <<<"$TEST_MPI_CFLAGS_openmpi $TEST_MPI_LIBS_openmpi"
link=(-Wall -Wextra -Werror -Iinclude "${mpi_flags[@]}" -L"$TEST_BUILD/lib"
    "-Wl,-rpath,$TEST_BUILD/lib" -lofishim -o "$SCRATCH/ranks")
sed -n '/^```c ring.c$/,/^```$/{/^```/!p}' docs/c-api.md >"$SCRATCH/ring.c"
check 'ring.c compiles' "${cc[@]}" "$SCRATCH/ring.c" "${link[@]}"
check_output 'and prints what its page says' '^the largest is 20$' launch openmpi 3 "$SCRATCH/ranks"

cat >"$SCRATCH/late.cpp" <<'END'
#include <ofishim/mpi.h>
#include <ofishim/ofishim.hpp>
int main()
{
    MPI_Init(nullptr, nullptr);
    const ofishim_group job = ofishim_mpi_group(MPI_COMM_WORLD);
    auto options = ofishim::sized<ofishim_options>();
    options.group = &job;
    const ofishim::Context context(options);
    const ofishim::Window window(context, 8);
    window.write(1 - job.rank, 0, 1.0);
    return MPI_Finalize();
}
END
check 'so does one whose objects outlive MPI' "${cxx[@]}" -std=c++20 "$SCRATCH/late.cpp" "${link[@]}"
check 'and it ends cleanly' launch openmpi 2 "$SCRATCH/ranks"
done_testing
