/* Tagged messages between two ranks, on the MPI's own two-sided calls. */
#include "mpi_link.h"

#include "message_steps.h"

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    measure_messages((Link){other_rank()});
    MPI_Finalize();
    return 0;
}
