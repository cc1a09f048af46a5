/* Tagged messages between two ranks, written once for ofishim and for MPI. A program includes
 * ofishim_link.h or mpi_link.h first, so that the timed calls are direct.
 */
#pragma once

#include "report.h"
#include "together.h"

#include <string.h>

enum { DEPTH = 64, LARGEST_MESSAGE = 1 << 20 };
enum { BLOCKING_TAG, STREAM_TAG };

/* One end of an exchange. */
typedef struct {
    const char *name;
    Link link;
    bool leads;             /* It sends first. */
    unsigned char *buffers; /* DEPTH messages. */
    size_t bytes;           /* Of one message. */
    bool thorough;          /* Every byte is written and checked, and not only the last. */
    unsigned round;         /* Changes the data, so that a stale message shows. */
} End;

static inline unsigned char byte_at(size_t at, unsigned stamp)
{
    return (unsigned char)(stamp + at + at / 251);
}

static inline size_t first_stamped(const End *end)
{
    return end->thorough ? 0 : end->bytes - 1;
}

static inline void write_stamp(const End *end, unsigned char *message, unsigned stamp)
{
    for (size_t at = first_stamped(end); at < end->bytes; at++) message[at] = byte_at(at, stamp);
}

static inline void check_stamp(const End *end, const unsigned char *message, unsigned stamp)
{
    for (size_t at = first_stamped(end); at < end->bytes; at++) {
        if (message[at] != byte_at(at, stamp)) require_data(false, end->name);
    }
}

static inline void round_trip(End *end)
{
    const unsigned stamp = ++end->round;
    if (end->leads) {
        write_stamp(end, end->buffers, stamp);
        send_message(end->link, BLOCKING_TAG, end->buffers, end->bytes);
        write_stamp(end, end->buffers, ~stamp);
    }
    receive_message(end->link, BLOCKING_TAG, end->buffers, end->bytes);
    check_stamp(end, end->buffers, stamp);
    if (!end->leads) send_message(end->link, BLOCKING_TAG, end->buffers, end->bytes);
}

/* DEPTH messages, and then the receiver's `answer` of one byte, which both ends return. */
static inline bool stream(End *end, bool answer)
{
    const unsigned stamp = ++end->round;
    Request requests[DEPTH];
    for (unsigned i = 0; i < DEPTH; i++) {
        unsigned char *message = end->buffers + i * end->bytes;
        if (end->leads) {
            write_stamp(end, message, stamp + i);
            start_send(end->link, STREAM_TAG, message, end->bytes, &requests[i]);
        } else {
            start_receive(end->link, STREAM_TAG, message, end->bytes, &requests[i]);
        }
    }
    wait_for(requests, DEPTH);
    if (end->leads) {
        receive_message(end->link, BLOCKING_TAG, &answer, sizeof answer);
        return answer;
    }
    for (unsigned i = 0; i < DEPTH; i++) check_stamp(end, end->buffers + i * end->bytes, stamp + i);
    send_message(end->link, BLOCKING_TAG, &answer, sizeof answer);
    return answer;
}

/* The subject of these is a pointer to the End, which they change. */
static inline void latency_step(const void *subject)
{
    round_trip(*(End *const *)subject);
}

static inline void stream_step(const void *subject)
{
    stream(*(End *const *)subject, true);
}

/* Collective. Reports the time of one of the `messages` in a step. */
static inline void measure_sizes(const End *end, const char *kind, Step step, int messages)
{
    static const size_t sizes[] = {8, 1 << 10, 16 << 10, 128 << 10, LARGEST_MESSAGE};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        const RowName name = sized_name(kind, sizes[i]);
        if (!wanted(name.text)) continue;
        End row = *end;
        End *const subject = &row;
        row.name = name.text;
        row.bytes = sizes[i];
        long calls = 0;
        const double seconds =
            time_together(step, &subject, (Pace){MOST_BATCHES, 0.015}, &calls, NULL);
        row.thorough = true;
        step(&subject);
        MPI_Barrier(MPI_COMM_WORLD); /* Both ends have checked their data. */
        if (!row.leads) continue;
        report_time(row.name, seconds / messages);
        report_payload((double)row.bytes * messages * (double)calls);
    }
}

/* Collective over two ranks. */
static inline void measure_messages(Link link)
{
    const size_t bytes = (size_t)DEPTH * LARGEST_MESSAGE;
    End end = {.link = link, .leads = link.peer == 1, .buffers = aligned_alloc(4096, bytes)};
    if (end.buffers == NULL) {
        require(false, "its buffers");
        return;
    }
    memset(end.buffers, 1, bytes);
    measure_sizes(&end, "latency", latency_step, 2);
    measure_sizes(&end, "stream", stream_step, DEPTH);
    free(end.buffers);
}
