/* Tagged messages between two ranks, on ofishim's C API. */
#include "ofishim_link.h"

#include "message_steps.h"

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    const Link link = {open_context(MPI_COMM_WORLD, OFISHIM_NEED_OPTIONAL), other_rank()};
    measure_messages(link);
    done(ofishim_close(link.context));
    MPI_Finalize();
    return 0;
}
