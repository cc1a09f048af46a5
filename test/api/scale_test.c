// Far more operations than the provider's queues hold, which are made 16 deep.
#include "support/data.h"
#include "support/process.h"

#include <stdlib.h>

static void a_hundred_thousand_operations_may_be_outstanding(struct rank *self)
{
    enum { COUNT = 100000 };
    ofishim_window *window = new_window(self, COUNT * sizeof(int64_t));
    int64_t *base = ofishim_window_base(window);
    int64_t *words = malloc(COUNT * sizeof *words);
    ofishim_ticket *tickets = malloc(COUNT * sizeof *tickets);
    for (int64_t i = 0; i < COUNT; i++) base[i] = i, words[i] = 2 * i;
    assert_ok(ofishim_window_barrier(window));

    const int rank = next_rank(self);
    for (size_t i = 0; i < COUNT; i++) {
        int64_t *word = &words[i];
        ofishim_ticket *ticket = &tickets[i];
        assert_ok(
            i % 4 == 0   ? ofishim_put(window, rank, i * 8, word, 8, ticket)
            : i % 4 == 1 ? ofishim_get(window, rank, i * 8, word, 8, ticket)
            : i % 4 == 2
                ? ofishim_accumulate(window, rank, i * 8, word, 8, OFISHIM_INT64, NULL, ticket)
                : ofishim_fetch_add(window, rank, i * 8, OFISHIM_INT64, *word, word, ticket));
    }
    for (size_t i = COUNT; i-- > 0;) {
        assert_ok(ofishim_wait(self->context, tickets[i]));
        assert_int_equal(words[i], i % 2 ? i : 2 * i);
    }
    assert_ok(ofishim_window_barrier(window));
    static const size_t factors[] = {2, 1, 3, 3};
    for (size_t i = 0; i < COUNT; i++) assert_int_equal(base[i], factors[i % 4] * i);
    free(words);
    free(tickets);
    assert_ok(ofishim_window_free(window));
}

enum { FLOOD_WORDS = 4096, FLOOD_BYTES = FLOOD_WORDS * 8 };

// Each round adds 1 to the first FLOOD_WORDS words, and writes and reads the sender's own lane.
static void flood(struct rank *self, ofishim_window *window, int rank, int rounds)
{
    static int64_t ones[FLOOD_WORDS];
    static int64_t replies[FLOOD_WORDS];
    for (size_t i = 0; i < FLOOD_WORDS; i++) ones[i] = 1;
    const uint64_t lane = (uint64_t)(2 * self->rank + 1) * FLOOD_BYTES;
    const ofishim_level narrow = {FLOOD_WORDS / 2, 16, 16};
    ofishim_ticket ticket = 0;
    for (int round = 0; round < rounds; round++) {
        assert_ok(
            ofishim_accumulate(window, rank, 0, ones, FLOOD_BYTES, OFISHIM_INT64, NULL, &ticket));
        assert_ok(ofishim_put(window, rank, lane, ones, FLOOD_BYTES, &ticket));
        assert_ok(
            ofishim_get_strided(window, rank, lane + FLOOD_BYTES, replies, 8, &narrow, 1, &ticket));
    }
}

static void assert_flooded(ofishim_window *window, int64_t total)
{
    const int64_t *base = ofishim_window_base(window);
    for (size_t i = 0; i < FLOOD_WORDS; i++) assert_int_equal(base[i], total);
}

static void two_ranks_flood_each_other(struct rank *self)
{
    enum { ROUNDS = 1500 };
    ofishim_window *window = new_window(self, (size_t)5 * FLOOD_BYTES);
    flood(self, window, next_rank(self), ROUNDS);
    assert_ok(ofishim_window_barrier(window));
    assert_flooded(window, ROUNDS);
    assert_ok(ofishim_window_free(window));
}

// After the first flood has filled every pool, ten times as much must take no more memory.
static void seven_ranks_flood_one_through_shallow_queues(struct rank *self)
{
    enum { ROUNDS = 40 };
    if (info_of(self->context).queue_depth > 16) {
        rank_skip("this provider's queues cannot be made 16 deep");
        return;
    }
    ofishim_window *window = new_window(self, (size_t)(2 * self->size + 1) * FLOOD_BYTES);
    size_t peaks[2];
    for (int pass = 0; pass < 2; pass++) {
        if (self->rank != 0) flood(self, window, 0, pass == 0 ? ROUNDS : 10 * ROUNDS);
        assert_ok(ofishim_window_barrier(window));
        peaks[pass] = memory_figure("VmHWM");
    }
    if (self->rank == 0) assert_flooded(window, (int64_t)11 * ROUNDS * (self->size - 1));
    if (!is_sanitized()) assert_in_range(peaks[1], 0, peaks[0] + 8 * MIB); // Of 175 MiB sent.
    assert_ok(ofishim_window_free(window));
}

int main(void)
{
    static const struct rank_case pairs[] = {
        CASE(a_hundred_thousand_operations_may_be_outstanding),
        CASE(two_ranks_flood_each_other),
    };
    static const struct rank_case crowds[] = {CASE(seven_ranks_flood_one_through_shallow_queues)};
    const struct suite suites[] = {
        {.ranks = 2, .placements = ONE_HOST | HOSTS, CASES(pairs)},
        {.ranks = 8, .placements = NO_SHARED | HOSTS, CASES(crowds)},
    };
    static const char *const depths[] = {"FI_TCP_TX_SIZE",     "FI_TCP_RX_SIZE",
                                         "FI_NET_TX_SIZE",     "FI_NET_RX_SIZE",
                                         "FI_OFI_RXM_TX_SIZE", "FI_OFI_RXM_RX_SIZE"};
    for (size_t i = 0; i < COUNT_OF(depths); i++) setenv(depths[i], "16", 1);
    preload_libfabric();
    return run_suites(suites, COUNT_OF(suites));
}
