#include "exchange.h"

#include "report.h"
#include "timing.h"

#include <mpi.h>
#include <stdio.h>
#include <string.h>

enum { ROUND_TRIPS = 1000, STREAMED = 1500 };

_Alignas(4096) char stream_source[STREAM_BYTES];
_Alignas(4096) char stream_sinks[STREAM_WINDOW][STREAM_BYTES];
static bool check_whole;

void check_streamed(const char *message, size_t length)
{
    const size_t last = STREAM_BYTES - 1;
    require_data(length == STREAM_BYTES && message[0] == stream_source[0] &&
                     message[last] == stream_source[last] &&
                     (!check_whole || memcmp(message, stream_source, length) == 0),
                 "a streamed message");
    check_whole = false;
}

static void bounce(const Carrier *carrier, int rank, int batch)
{
    for (long value = batch; value < batch + ROUND_TRIPS; value++) {
        if (rank == 0) carrier->send(value);
        require_data(carrier->receive() == value, "a round trip");
        if (rank == 1) carrier->send(value);
    }
}

static void stream(const Carrier *carrier, int rank, int batch)
{
    if (rank == 0) {
        carrier->stream_out(STREAMED);
        require_data(carrier->receive() == batch, "the end of a stream");
    } else {
        check_whole = true;
        carrier->stream_in(STREAMED);
        carrier->send(batch);
    }
}

static void measure(const Carrier *carrier, const char *row, int count, double bytes_each,
                    void (*run)(const Carrier *, int, int))
{
    char name[64];
    (void)snprintf(name, sizeof name, "%s_%s", carrier->name, row);
    if (!wanted(name)) return;
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    double seconds[MOST_BATCHES + 1]; /* The first warms up. */
    for (int batch = 0; batch <= MOST_BATCHES; batch++) {
        for (int at = 0; at < STREAM_BYTES; at++) stream_source[at] = (char)(batch + at / 7);
        const double start = now();
        run(carrier, rank, batch);
        seconds[batch] = (now() - start) / count;
    }
    if (rank != 0) return;
    report_time(name, median(seconds + 1, MOST_BATCHES));
    report_payload(bytes_each * count * (MOST_BATCHES + 1));
}

void measure_exchanges(const Carrier *carrier)
{
    measure(carrier, "round_trip_8B", ROUND_TRIPS, 2 * PING_BYTES, bounce);
    measure(carrier, "stream_64KiB", STREAMED, STREAM_BYTES, stream);
}
