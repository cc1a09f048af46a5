/* Every other rank works on the same words of rank 0, which waits in ARMCI_Barrier. A figure is
 * the time from the first barrier to the last, divided by all the ranks' calls.
 */
#include "armci_job.h"

static const double row_seconds = 0.08;

static void run(const Case *c)
{
    const bool target = job.rank == 0;
    long calls = 0;
    if (!target) issue(c); /* Connections are made before the clock starts. */
    ARMCI_Barrier();
    prepare(c, !target, target);
    const double start = now();
    if (!target) time_batch(issue, c, row_seconds, &calls);
    ARMCI_Barrier();
    /* Ranks that share cores leave a barrier at different times: the longest view counts. */
    const double seconds = max_over_ranks(now() - start);
    calls = sum_over_ranks(calls);
    verify(c, !target, target, calls);
    if (!target) return;
    report_time(c->name, seconds / (double)calls);
    report_payload(case_bytes(c) * (double)calls);
}

int main(int argc, char **argv)
{
    static CaseList list;
    start_mpi(&argc, &argv);
    list_cases("fan-in", &list);
    open_job(list.words);
    aim_at(0);
    for (int i = 0; i < list.count; i++) run(&list.cases[i]);
    close_job();
    return 0;
}
