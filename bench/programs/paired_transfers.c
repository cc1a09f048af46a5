/* The transfers that have a target against bare libfabric, in turns with it.
 *
 *   mpirun -n 2 paired_transfers polling|busy
 */
#include "armci_job.h"
#include "bare_fabric.h"
#include "turns.h"

#include <string.h>

static const double polling_seconds = 0.005, busy_seconds = 0.02;
static long calls;

static double time_turn(Step step, const Case *c, long *count)
{
    const double seconds = c->busy ? busy_seconds : polling_seconds;
    time_batch(step, c, seconds / 5, count);
    return time_batch(step, c, seconds, count);
}

static double ofishim_turn(const void *subject, int round)
{
    (void)round;
    const Case *c = subject;
    double seconds = 1;
    ARMCI_Barrier();
    if (job.rank == 0) {
        seconds = time_turn(issue, c, &calls);
    } else if (c->busy) {
        /* Longer than the other rank's turn, whose batches can overrun by a quarter. */
        compute(2 * busy_seconds);
    }
    ARMCI_Barrier();
    return seconds;
}

static void perform_bare(const void *subject)
{
    const Case *c = subject;
    perform(c->busy ? REQUEST : c->kind == GET ? READ : WRITE, (size_t)case_bytes(c));
}

static double bare_turn(const void *subject, int round)
{
    (void)round;
    const Case *c = subject;
    if (job.rank != 0) {
        serve_requests(c->busy);
        return 1;
    }
    long count = 0;
    const double seconds = time_turn(perform_bare, c, &count);
    perform(REQUEST, 0);
    return seconds;
}

static void run(const Case *c)
{
    const bool origin = job.rank == 0;
    calls = 0;
    prepare(c, origin, !origin);
    measure_in_turns(c->name, (Side){ofishim_turn, c}, (Side){bare_turn, c});
    calls = sum_over_ranks(calls);
    verify(c, origin, !origin, calls);
    if (origin) report_payload(case_bytes(c) * (double)calls);
}

int main(int argc, char **argv)
{
    static CaseList list;
    start_mpi(&argc, &argv);
    const bool busy = argc > 1 && strcmp(argv[1], "busy") == 0;
    list_cases("transfers", &list);
    open_job(list.words);
    require(job.size == 2, "two ranks");
    aim_at(1);
    memset(window, 1, sizeof window);
    open_endpoint(native_tcp_provider(), busy && job.rank != 0);
    for (const Case *c = list.cases; c < list.cases + list.count; c++) {
        const bool contiguous = c->rows == 1 && (c->kind == PUT || c->kind == GET);
        if (busy ? c->busy : contiguous) run(c);
    }
    close_endpoint();
    close_job();
    return 0;
}
