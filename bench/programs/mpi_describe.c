/* Says which MPI the mpi_* programs beside it run on. It needs no launcher. */
#include "report.h"

#include <mpi.h>

int main(void)
{
    static char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length = 0;
    MPI_Get_library_version(version, &length);
    report_note("mpi", version);
    return 0;
}
