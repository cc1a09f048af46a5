// What the ranks of one host cost each other: page faults, and waits for each other's locks.
#include "support/data.h"
#include "support/process.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum { RANKS = 8, STRIPE = 1 << 16 };

static long page_faults(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_minflt;
}

static bool shared_pages_can_be_huge(void)
{
    enum { COLLAPSE = 25 }; // MADV_COLLAPSE
    char choices[128] = "[deny]";
    FILE *file = fopen("/sys/kernel/mm/transparent_hugepage/shmem_enabled", "r");
    if (file == NULL) return false;
    const bool denied = fgets(choices, sizeof choices, file) == NULL || strstr(choices, "[deny]");
    (void)fclose(file);
    return !denied && madvise(NULL, 0, COLLAPSE) == 0;
}

// With small pages, Linux maps 64 KiB for each fault.
static void a_neighbours_large_array_is_read_in_huge_pages(struct rank *self)
{
    enum { BYTES = 64 * MIB };
    if (!shared_pages_can_be_huge() || is_sanitized()) {
        rank_skip("this kernel gives us no huge pages, or a sanitizer's own pages fault too");
        return;
    }
    ofishim_window *window = new_window(self, self->rank == 0 ? BYTES : 0);
    if (self->rank == 1) {
        const long before = page_faults();
        for (size_t offset = 0; offset < BYTES; offset += 64 * KIB)
            assert_int_equal(get_word(window, 0, offset), 0);
        assert_in_range(page_faults() - before, 0, BYTES / (64 * KIB) / 2);
    }
    assert_ok(ofishim_window_free(window));
}

static struct {
    atomic_int is_paused, started, finished;
} * board;
static unsigned char *unreadable;

static void pause_until_the_rest_finish(int signal)
{
    (void)signal;
    board->is_paused = 1;
    for (int waited = 0; board->finished < RANKS - 2 && waited < SLACK_MS; waited++) sleep_ms(1);
    board->is_paused = 0;
    mprotect(unreadable, STRIPE, PROT_READ);
}

// Rank 0 stalls inside an accumulate, with one stripe. Rank 1 needs that one and the one before,
// which is the one that all others need.
static void a_stalled_adder_holds_up_only_its_own_stripe(struct rank *self)
{
    enum { ADDS = 1000 };
    const int64_t ones[2] = {1, 1};
    board = self->shared;
    ofishim_window *window = new_window(self, 4UL * STRIPE);
    // The stripes are taken in ascending order, so this border is not where their numbers wrap.
    const uint64_t base = part_of(window, 0).address;
    uint64_t border = (base / STRIPE + 2) * STRIPE;
    border += (border / STRIPE % 64 == 0 ? STRIPE : 0) - base;

    if (self->rank == 0) {
        unreadable = map_memory(STRIPE);
        assert_int_equal(mprotect(unreadable, STRIPE, PROT_NONE), 0);
        sigaction(SIGSEGV, &(struct sigaction){.sa_handler = pause_until_the_rest_finish}, NULL);
        assert_ok(ofishim_accumulate(window, 0, border, unreadable, 64, OFISHIM_INT64, NULL, NULL));
    } else if (self->rank == 1) {
        while (board->is_paused == 0) sleep_ms(1);
        board->started = 1;
        assert_ok(ofishim_accumulate(window, 0, border - 8, ones, 16, OFISHIM_INT64, NULL, NULL));
    } else {
        while (board->started == 0) sleep_ms(1);
        sleep_ms(20);
        for (int i = 0; i < ADDS; i++)
            assert_ok(
                ofishim_accumulate(window, 0, border - 16, ones, 16, OFISHIM_INT64, NULL, NULL));
        assert_true(board->is_paused);
        board->finished++;
    }
    assert_ok(ofishim_window_barrier(window));
    assert_int_equal(get_word(window, 0, border - 8), 1 + (RANKS - 2) * ADDS);
    assert_ok(ofishim_window_free(window));
}

int main(void)
{
    static const struct rank_case cases[] = {
        CASE(a_neighbours_large_array_is_read_in_huge_pages),
        CASE(a_stalled_adder_holds_up_only_its_own_stripe),
    };
    const struct suite suite = {RANKS, ONE_HOST, CASES(cases)};
    return run_suites(&suite, 1);
}
