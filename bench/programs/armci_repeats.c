/* Gets of 64 KiB by which rank 0 sweeps over rank 1's array: once, and then again and again over
 * a short and a long part of it. A figure is the mean over all of a row's sweeps.
 */
#include "armci_job.h"

enum { GET_WORDS = 8192, SHORT_WORDS = 64 * (MIB / WORD), LONG_WORDS = 512 * (MIB / WORD) };

/* Each row starts at another word, so that it repeats no get of an earlier one. */
static void sweep(const char *name, int first, int words, int sweeps)
{
    long gets = 0;
    ARMCI_Barrier();
    const double start = now();
    for (int pass = 0; job.rank == 0 && pass < sweeps; pass++) {
        for (int at = first; at + GET_WORDS <= words; at += GET_WORDS, gets++) {
            ARMCI_Get(job.remote + at, job.local, GET_WORDS * WORD, job.target);
            require_data(job.local[0] == at && job.local[GET_WORDS - 1] == at + GET_WORDS - 1,
                         name);
        }
    }
    if (job.rank == 0) report_time(name, (now() - start) / (double)gets);
}

int main(int argc, char **argv)
{
    start_mpi(&argc, &argv);
    open_job(LONG_WORDS);
    aim_at(1);
    for (int i = 0; job.rank == 1 && i < LONG_WORDS; i++) job.mine[i] = i;
    sweep("once_over_512MiB", 0, LONG_WORDS, 1);
    sweep("16_times_over_64MiB", 1, SHORT_WORDS, 16);
    sweep("6_times_over_512MiB", 2, LONG_WORDS, 6);
    ARMCI_Barrier();
    close_job();
    return 0;
}
