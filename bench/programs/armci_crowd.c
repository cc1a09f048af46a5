/* What many ranks on each host cost, in counts that do not depend on speed. They include what the
 * ARMCI library makes its MPI do. Every rank adds to and reads from every other, and then all draw
 * from one counter.
 *
 *   mpirun --host host1:32,host2:32 armci_crowd [LIMIT ON DESCRIPTORS]
 */
#include "armci_job.h"

#include <fcntl.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

enum { WORDS = 8192, DRAWS = 200, MOST_DESCRIPTORS = 4096, ESTABLISHED = 1 };

typedef struct {
    long descriptors, connections, segments, address_space;
} Holdings;

static Holdings holdings(void)
{
    Holdings held = {0};
    for (int descriptor = 0; descriptor < MOST_DESCRIPTORS; descriptor++) {
        struct tcp_info tcp = {0};
        if (fcntl(descriptor, F_GETFD) < 0) continue;
        held.descriptors++;
        getsockopt(descriptor, IPPROTO_TCP, TCP_INFO, &tcp, &(socklen_t){sizeof tcp});
        held.connections += tcp.tcpi_state == ESTABLISHED;
        held.segments += tcp.tcpi_data_segs_out;
    }
    char pages[32];
    FILE *sizes = fopen("/proc/self/statm", "r");
    require(sizes != NULL && fgets(pages, sizeof pages, sizes) != NULL && fclose(sizes) == 0,
            "/proc");
    held.address_space = strtol(pages, NULL, 10) * sysconf(_SC_PAGESIZE);
    return held;
}

/* Each part has the words that its owner wrote, those that the others add to, and a counter. */
static void exchange_with_all(void)
{
    double scale = job.rank + 1;
    double *got = job.local + WORDS;
    for (int step = 1; step < job.size; step++) {
        const int other = (job.rank + step) % job.size;
        double *part = job.bases[other];
        ARMCI_Acc(ARMCI_ACC_DBL, &scale, job.local, part + WORDS, WORDS * WORD, other);
        ARMCI_Get(part, got, WORDS * WORD, other);
        for (int i = 0; i < WORDS; i++) require_data(got[i] == other + i, "get");
    }
    ARMCI_Barrier();
    const double others = job.size * (job.size + 1) / 2.0 - scale;
    for (int i = 0; i < WORDS; i++) require_data(job.mine[WORDS + i] == others, "accumulate");
}

static long draw_numbers(void)
{
    long sum = 0;
    for (int i = 0; i < DRAWS; i++) {
        ARMCI_Rmw(ARMCI_FETCH_AND_ADD_LONG, &job.fetched, (double *)job.bases[0] + 2L * WORDS, 1,
                  0);
        sum += job.fetched;
    }
    ARMCI_Barrier();
    return sum;
}

static void report_once(const char *name, double value, const char *unit)
{
    if (job.rank == 0) report(name, value, unit);
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        const rlim_t most = strtoul(argv[1], NULL, 10);
        require(setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, most}) == 0, "its limit");
    }
    start_mpi(&argc, &argv);
    const Holdings before = holdings();
    open_job(2 * WORDS + 1);
    for (int i = 0; i <= 2 * WORDS; i++) {
        job.mine[i] = i < WORDS ? job.rank + i : 0;
        job.local[i] = 1;
    }
    ARMCI_Barrier();
    const Holdings started = holdings();
    exchange_with_all();
    const Holdings exchanged = holdings();
    const long sum = draw_numbers();
    const Holdings drawn = holdings();
    const long numbers = (long)job.size * DRAWS;
    require_data(sum_over_ranks(sum) == numbers * (numbers - 1) / 2, "counter");

    report_once("start", (double)sum_over_ranks(started.segments - before.segments), "segments");
    report_once("connections", (double)sum_over_ranks(exchanged.connections - before.connections),
                "ends");
    report_once("descriptors", max_over_ranks((double)(exchanged.descriptors - before.descriptors)),
                "most");
    report_once("address_space",
                max_over_ranks((double)(exchanged.address_space - before.address_space) / MIB),
                "MiB");
    report_once("counter", (double)sum_over_ranks(drawn.segments - exchanged.segments), "segments");
    close_job();
    return 0;
}
