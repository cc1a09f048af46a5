#include "exchange.h"

#include "report.h"
#include "timing.h"
#include "turns.h"

#include <mpi.h>
#include <stdio.h>
#include <string.h>

enum { ROUND_TRIPS = 300, STREAMED = 500 };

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

typedef struct {
    const Carrier *carrier;
    void (*run)(const Carrier *carrier, int rank, int batch);
    int count;
    double bytes_each;
} Exchange;

static double take_turn(const void *subject, int round)
{
    const Exchange *exchange = subject;
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int at = 0; at < STREAM_BYTES; at++) stream_source[at] = (char)(round + at / 7);
    const double start = now();
    exchange->run(exchange->carrier, rank, round);
    const double seconds = (now() - start) / exchange->count;
    if (rank == 0) report_payload(exchange->bytes_each * exchange->count);
    return seconds;
}

static void measure(const char *kind, const char *row, Exchange ours, const Carrier *bare_carrier)
{
    char name[48];
    (void)snprintf(name, sizeof name, "%s_%s", kind, row);
    Exchange bare = ours;
    bare.carrier = bare_carrier;
    if (wanted(name)) measure_in_turns(name, (Side){take_turn, &ours}, (Side){take_turn, &bare});
}

void measure_exchanges(const char *name, const Carrier *ours, const Carrier *bare)
{
    measure(name, "round_trip_8B", (Exchange){ours, bounce, ROUND_TRIPS, 2 * PING_BYTES}, bare);
    measure(name, "stream_64KiB", (Exchange){ours, stream, STREAMED, STREAM_BYTES}, bare);
}
