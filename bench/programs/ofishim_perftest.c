/* The loops of ucx_perftest on ofishim's C API: one buffer to send from and one to receive in,
 * both in a window; a mean over a fixed number of iterations; and a flush only after the last.
 */
#include "ofishim_link.h"
#include "perftest.h"
#include "together.h"

#include <string.h>

/* Offsets in each rank's part of the window. */
enum {
    SOURCE = 0,
    SINK = PERFTEST_LARGEST,
    SIGNAL = 2 * PERFTEST_LARGEST,
    COUNTER = SIGNAL + 128,
    WINDOW_BYTES = COUNTER + 128
};
enum { TAG = 0 };

static Link partner;
static bool leads;
static ofishim_window *window;
static unsigned char *mine;

/* ucx_perftest reads the processor's counter in each iteration, which is much of a short one. */
static void read_counter(void)
{
#if defined(__x86_64__)
    __asm__ volatile("rdtsc" ::: "rax", "rdx");
#elif defined(__aarch64__)
    __asm__ volatile("isb; mrs x9, cntvct_el0" ::: "x9");
#else
    (void)now();
#endif
}

static void tag_latency(size_t bytes, long count)
{
    for (long i = 0; i < count; i++) {
        if (leads) send_message(partner, TAG, mine + SOURCE, bytes);
        receive_message(partner, TAG, mine + SINK, bytes);
        if (!leads) send_message(partner, TAG, mine + SOURCE, bytes);
        read_counter();
    }
}

static void tag_stream(size_t bytes, long count)
{
    Request requests[PERFTEST_WINDOW];
    for (long i = 0; i < count + PERFTEST_WINDOW; i++) {
        Request *request = &requests[i % PERFTEST_WINDOW];
        if (i >= PERFTEST_WINDOW) wait_for(request, 1);
        if (i >= count) continue;
        if (leads) {
            start_send(partner, TAG, mine + SOURCE, bytes, request);
        } else {
            start_receive(partner, TAG, mine + SINK, bytes, request);
        }
        read_counter();
    }
}

/* ucx_perftest watches a put's last byte. ofishim promises that order only to a signal. */
static void put_latency(size_t bytes, long count)
{
    static uint64_t signal;
    for (long i = 0; i < count; i++) {
        signal++;
        for (int turn = 0; turn < 2; turn++) {
            if (leads == (turn == 0)) {
                done(ofishim_put_signal(window, partner.peer, SINK, mine + SOURCE, bytes, SIGNAL,
                                        signal, OFISHIM_OP_REPLACE, NULL));
            } else {
                done(ofishim_wait_word(partner.context, (const void *)(mine + SIGNAL),
                                       OFISHIM_EQUAL, signal, partner.peer, OFISHIM_FOREVER, NULL));
            }
        }
        read_counter();
    }
}

static void put_stream(size_t bytes, long count)
{
    ofishim_ticket tickets[PERFTEST_WINDOW] = {OFISHIM_TICKET_DONE};
    for (long i = 0; leads && i < count; i++) {
        ofishim_ticket *ticket = &tickets[i % PERFTEST_WINDOW];
        if (*ticket != OFISHIM_TICKET_DONE) done(ofishim_wait(partner.context, *ticket));
        done(ofishim_put(window, partner.peer, SINK, mine + SOURCE, bytes, ticket));
        read_counter();
    }
}

static void get(size_t bytes, long count)
{
    for (long i = 0; leads && i < count; i++) {
        done(ofishim_get(window, partner.peer, SOURCE, mine + SINK, bytes, NULL));
        read_counter();
    }
}

static void fetch_add(size_t bytes, long count)
{
    static int64_t added;
    int64_t previous = -1;
    require(bytes == sizeof previous, "a counter of 8 bytes");
    if (!leads) return;
    for (long i = 0; i < count; i++) {
        done(ofishim_fetch_add(window, partner.peer, COUNTER, OFISHIM_INT64, 1, &previous, NULL));
        read_counter();
    }
    added += count;
    require_data(previous == added - 1, "perftest_fetch_add");
}

static const struct {
    void (*loop)(size_t bytes, long count);
    bool fills_leader, fills_other; /* Whose sink gets the other's source. */
} kinds[] = {
    [TAG_LATENCY] = {tag_latency, true, true},
    [TAG_STREAM] = {tag_stream, false, true},
    [PUT_LATENCY] = {put_latency, true, true},
    [PUT_STREAM] = {put_stream, false, true},
    [GET] = {get, true, false},
    [FETCH_ADD] = {fetch_add, false, false},
};

/* Collective. Both ranks have the same source, which differs for each `stamp`. */
static double time_loop(const Perftest *test, long count, size_t stamp)
{
    for (size_t at = 0; at < test->bytes; at++) mine[SOURCE + at] = (unsigned char)(stamp + at / 7);
    done(ofishim_window_barrier(window));
    const double start = now();
    kinds[test->kind].loop(test->bytes, count);
    done(ofishim_window_barrier(window));
    const double seconds = (now() - start) / (double)count;
    if (leads ? kinds[test->kind].fills_leader : kinds[test->kind].fills_other) {
        require_data(memcmp(mine + SINK, mine + SOURCE, test->bytes) == 0, test->name.text);
    }
    memset(mine + SINK, 0, test->bytes);
    return seconds;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    partner = (Link){open_context(MPI_COMM_WORLD, OFISHIM_NEED_OPTIONAL), other_rank()};
    leads = partner.peer == 1;
    done(ofishim_window_allocate(partner.context, NULL, WINDOW_BYTES, NULL, &window));
    mine = ofishim_window_base(window);

    Perftest tests[MOST_PERFTESTS];
    const int count = list_perftests(tests);
    for (const Perftest *test = tests; test < tests + count; test++) {
        time_loop(test, test->warm_up, 1);
        const double seconds = time_loop(test, test->iterations, 2);
        if (!leads) continue;
        const bool round_trip = test->kind == TAG_LATENCY || test->kind == PUT_LATENCY;
        report_time(test->name.text, round_trip ? seconds / 2 : seconds);
        report_payload((double)test->bytes * (double)test->iterations);
    }
    done(ofishim_window_free(window));
    done(ofishim_close(partner.context));
    MPI_Finalize();
    return 0;
}
