// Jobs under a limit on locked memory.
#include "cases.h"

#include <linux/capability.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

// Root may pin without limit, so it gives that right up.
static bool limit_pins(size_t bytes)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct rights[2];
    const struct rlimit limit = {bytes, bytes};
    if (setrlimit(RLIMIT_MEMLOCK, &limit) != 0 || is_sanitized()) {
        rank_skip("`ulimit -l` is too low, or a sanitizer is in the way");
        return false;
    }
    assert_int_equal(syscall(SYS_capget, &header, rights), 0);
    rights[0].effective &= ~(1U << CAP_IPC_LOCK);
    assert_int_equal(syscall(SYS_capset, &header, rights), 0);
    setenv("TEST_FAKE_OPTIONS", "memlock", 1);
    return true;
}

void a_job_runs_under_the_usual_limit_on_locked_memory(struct rank *self)
{
    choose_provider_of_case(self);
    if (!limit_pins(8 * MIB)) return;
    assert_string_equal(open_and_exchange(self, NULL).provider, "verbs;ofi_rxm");
    exercise(self);
    assert_no_warning();
    ofishim_window *window = new_window(self, 16 * MIB);
    assert_one_warning(self, "reached by messages", "ulimit -l");
    put_word(window, next_rank(self), 16 * MIB - 8, 7);
    assert_int_equal(get_word(window, next_rank(self), 16 * MIB - 8), 7);
    assert_ok(ofishim_window_free(window));

    static unsigned char memory[REGION_BYTES];
    ofishim_key_info place;
    offer_region(self, memory, &place);
    if (self->rank == 1) {
        assert_int_equal(place.get, OFISHIM_SUPPORT_EMULATED);
        assert_ok(read_region(self, place, memory, REGION_BYTES));
        assert_true(has_pattern(memory, REGION_BYTES, 7));
    }
    rank_barrier(self);
}

void memory_that_comes_by_touch_is_not_pinned_on_one_host(struct rank *self)
{
    choose_provider_of_case(self);
    if (!limit_pins(8 * MIB)) return;
    ofishim_options options = rank_options(self);
    assert_ok(ofishim_open(&options, &self->context));
    const ofishim_memory_options on_demand = {sizeof on_demand, OFISHIM_MEMORY_HOST, 0,
                                              OFISHIM_MEMORY_ON_DEMAND};
    ofishim_window *window = NULL;
    const size_t before = memory_figure("RssShmem");
    assert_ok(ofishim_window_allocate(self->context, NULL, 64 * MIB, &on_demand, &window));
    put_word(window, next_rank(self), 64 * MIB - 8, 7);
    assert_int_equal(get_word(window, next_rank(self), 64 * MIB - 8), 7);
    assert_in_range(memory_figure("RssShmem"), 0, before + 8 * MIB);
    assert_ok(ofishim_window_free(window));
    assert_no_warning();
}

void a_job_that_cannot_fit_is_told_what_it_needs(struct rank *self)
{
    choose_provider_of_case(self);
    setenv("OFISHIM_PROVIDER", "verbs;ofi_rxm", 1);
    if (!limit_pins(4 * MIB)) return;
    assert_open_fails(self, OFISHIM_ERR_NO_PROVIDER, "it needs 5336 KiB of locked memory");
    assert_holds(ofishim_last_error(), "limited to 4096 KiB; raise `ulimit -l`");
}
