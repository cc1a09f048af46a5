/* One-sided timings from the first rank to the last, for any ARMCI library.
 *
 *   mpirun -n 2 armci_transfers [transfers|sizes|widths]
 *
 * The target waits in ARMCI_Barrier, except for the busy_* rows, where it makes one call and
 * then computes without calling ARMCI or MPI.
 */
#include "armci_job.h"

static void run(const Case *c)
{
    const bool origin = job.rank == 0;
    const bool target = job.rank == job.target;
    long calls = 0;
    double seconds = 0;
    prepare(c, origin, target);
    if (origin) {
        seconds = c->busy ? time_busy(issue, c, &calls) : time_step(issue, c, c->pace, &calls);
    } else if (c->busy && target) {
        ARMCI_WaitAll(); /* Until its first call after a collective, MPI-TS's order holds others
                            back. */
        compute(computing_seconds);
    }
    ARMCI_Barrier();
    calls = sum_over_ranks(calls);
    require_data(!origin || c->kind != FETCH_ADD || job.fetched == calls - 1, c->name);
    verify(c, origin, target, calls);
    if (!origin) return;
    report_time(c->name, seconds);
    report_payload(case_bytes(c) * (double)calls);
}

int main(int argc, char **argv)
{
    static CaseList list;
    start_mpi(&argc, &argv);
    list_cases(argc > 1 ? argv[1] : "transfers", &list);
    open_job(list.words);
    aim_at(job.size - 1);
    for (int i = 0; i < list.count; i++) run(&list.cases[i]);
    close_job();
    return 0;
}
