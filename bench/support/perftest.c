#include "perftest.h"

#include <mpi.h>

static const struct {
    const char *row, *test;
    int window;
} kinds[] = {
    [TAG_LATENCY] = {"perftest_tag_latency", "tag_lat", 1},
    [TAG_STREAM] = {"perftest_tag_stream", "tag_bw", PERFTEST_WINDOW},
    [PUT_LATENCY] = {"perftest_put_latency", "ucp_put_lat", 1},
    [PUT_STREAM] = {"perftest_put_stream", "ucp_put_bw", PERFTEST_WINDOW},
    [GET] = {"perftest_get", "ucp_get", 1},
    [FETCH_ADD] = {"perftest_fetch_add", "ucp_fadd", 1},
};

static bool on_one_host(void)
{
    MPI_Comm host = MPI_COMM_NULL;
    int ranks = 0;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_size(host, &ranks);
    MPI_Comm_free(&host);
    return ranks > 1;
}

/* ucx_perftest takes a count and no time. These counts last some tens of milliseconds. */
static long iterations_for(size_t bytes, bool one_host)
{
    const double each = one_host ? 0.2e-6 + (double)bytes / 20e9 : 10e-6 + (double)bytes / 5e9;
    return (long)(0.03 / each);
}

int list_perftests(Perftest tests[MOST_PERFTESTS])
{
    static const size_t sizes[] = {8, 16 << 10, PERFTEST_LARGEST};
    const bool one_host = on_one_host();
    int count = 0;
    for (PerftestKind kind = TAG_LATENCY; kind <= FETCH_ADD; kind++) {
        for (size_t i = 0; i < (kind == FETCH_ADD ? 1 : sizeof sizes / sizeof *sizes); i++) {
            const long iterations = iterations_for(sizes[i], one_host);
            const Perftest test = {.kind = kind,
                                   .name = sized_name(kinds[kind].row, sizes[i]),
                                   .test = kinds[kind].test,
                                   .bytes = sizes[i],
                                   .window = kinds[kind].window,
                                   .warm_up = iterations / 5,
                                   .iterations = iterations};
            if (wanted(test.name.text)) tests[count++] = test;
        }
    }
    return count;
}
