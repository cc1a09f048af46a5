/* The message benchmarks between two MPI ranks, over whatever carries the messages. */
#pragma once

#include <stddef.h>

enum { PING_BYTES = 8, STREAM_BYTES = 64 << 10, STREAM_WINDOW = 16 };

typedef struct {
    /* One message of PING_BYTES. */
    void (*send)(long value);
    long (*receive)(void);
    /* `count` messages of STREAM_BYTES from stream_source, STREAM_WINDOW of them under way. The
     * receiver passes each to check_streamed(). */
    void (*stream_out)(int count);
    void (*stream_in)(int count);
} Carrier;

extern char stream_source[STREAM_BYTES];
extern char stream_sinks[STREAM_WINDOW][STREAM_BYTES];
/* Looks at both ends of every message, and at all of one in each batch. */
void check_streamed(const char *message, size_t length);

/* Collective. Reports NAME_round_trip_8B and NAME_stream_64KiB, as turns.h does. */
void measure_exchanges(const char *name, const Carrier *ours, const Carrier *bare);
