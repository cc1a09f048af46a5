// Which provider a job settles on, and what it is told. Hardware is played by the fake libfabric.
#include "support/choice.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum { RANKS = 3 };

static void assert_chooses(struct rank *self, const char *provider)
{
    assert_string_equal(open_and_exchange(self, NULL).provider, provider);
}

static void the_table_beats_the_order_of_the_list(struct rank *self)
{
    use_fake("tcp,psm3,cxi,verbs");
    assert_chooses(self, "cxi");
    assert_no_warning();
}

static void all_move_on_when_one_rank_fails(struct rank *self)
{
    use_fake("cxi,verbs,tcp");
    if (self->rank == 1) setenv("TEST_FAKE_BROKEN", self->argument, 1);
    assert_chooses(self, "verbs;ofi_rxm");
    assert_non_null(why_lost(self, "cxi"));
    assert_holds(why_lost(self, "cxi"), "Input/output error");
    if (self->rank != 1) assert_holds(why_lost(self, "cxi"), "rank 1");
}

static void all_move_on_when_one_rank_lacks_the_provider(struct rank *self)
{
    const int *poor_rank = self->argument;
    use_fake(self->rank == *poor_rank ? "verbs,tcp" : "cxi,verbs,tcp");
    assert_chooses(self, "verbs;ofi_rxm");
}

static void each_rank_may_rule_out_another_provider(struct rank *self)
{
    static const char *const broken[RANKS] = {"cxi", "verbs", "efa"};
    use_fake("cxi,efa,verbs,psm3,tcp");
    setenv("TEST_FAKE_BROKEN", broken[self->rank], 1);
    assert_chooses(self, "psm3");
}

static void falling_back_to_tcp_warns_once(struct rank *self)
{
    const int *broken_rank = self->argument;
    use_fake("verbs,tcp");
    if (broken_rank == NULL || self->rank == *broken_rank) setenv("TEST_FAKE_BROKEN", "verbs", 1);
    assert_chooses(self, "tcp");
    assert_one_warning(self, "verbs;ofi_rxm", "cannot open the domain: Input/output error");
}

static void hardware_on_only_some_ranks_warns_once(struct rank *self)
{
    use_fake(self->rank == 0 ? "tcp" : "cxi,tcp");
    assert_chooses(self, "tcp");
    assert_one_warning(self, "cxi", "rank 0");
}

static void a_named_provider_is_not_replaced(struct rank *self)
{
    use_fake("cxi,tcp");
    setenv("OFISHIM_PROVIDER", "cxi", 1);
    if (self->rank == 2) setenv("TEST_FAKE_BROKEN", "cxi", 1);
    assert_open_fails(self, OFISHIM_ERR_NO_PROVIDER, "cannot open the domain");
    assert_holds(ofishim_last_error(), "cxi");
    assert_int_equal(fake_count("objects"), 0);
}

static void a_named_provider_that_is_absent_is_an_error(struct rank *self)
{
    use_fake("tcp");
    setenv("OFISHIM_PROVIDER", "efa", 1);
    assert_open_fails(self, OFISHIM_ERR_NO_PROVIDER, "efa: this libfabric lacks it");
}

static void the_second_of_a_list_comes_with_a_warning(struct rank *self)
{
    use_fake("cxi,verbs,tcp");
    setenv("OFISHIM_PROVIDER", "verbs,cxi", 1);
    setenv("TEST_FAKE_BROKEN", "verbs", 1);
    assert_chooses(self, "cxi");
    assert_one_warning(self, "verbs;ofi_rxm", "cannot open the domain");
}

static void an_excluded_provider_is_left_without_a_warning(struct rank *self)
{
    use_fake("psm3,tcp");
    setenv("OFISHIM_PROVIDER", "^psm3", 1);
    assert_chooses(self, "tcp");
    assert_holds(why_lost(self, "psm3"), "OFISHIM_PROVIDER");
    assert_no_warning();
}

static void nics_of_one_kind_are_spread_over_the_ranks(struct rank *self)
{
    use_fake(self->argument);
    setenv("TEST_FAKE_DOMAINS", "nic0,nic1", 1);
    assert_string_equal(open_and_exchange(self, NULL).domain, self->rank == 1 ? "nic1" : "nic0");
}

static void a_named_nic_serves_every_rank(struct rank *self)
{
    use_fake("cxi");
    setenv("TEST_FAKE_DOMAINS", "cxi0,cxi1,cxi2", 1);
    setenv("OFISHIM_INTERFACE", "cxi2", 1);
    assert_string_equal(open_and_exchange(self, NULL).domain, "cxi2");
}

static void limit_locked_memory(rlim_t kib)
{
    setenv("TEST_FAKE_OPTIONS", "memlock", 1);
    const struct rlimit limit = {kib * 1024, kib * 1024};
    assert_int_equal(setrlimit(RLIMIT_MEMLOCK, &limit), 0);
}

static void low_locked_memory_is_named_in_the_warning(struct rank *self)
{
    use_fake("verbs,tcp");
    limit_locked_memory(64);
    assert_chooses(self, "tcp");
    assert_one_warning(self, "64 KiB", "ulimit -l");
}

static void low_locked_memory_is_named_in_the_error(struct rank *self)
{
    use_fake("verbs");
    if (self->rank == 1) limit_locked_memory(64);
    assert_open_fails(self, OFISHIM_ERR_NO_PROVIDER, "ulimit -l");
}

// A context either opens on the NIC or falls back; the window is too large for the NIC either way.
static void no_limit_on_locked_memory_leaves_a_job_unexplained(struct rank *self)
{
    const rlim_t *kib = self->argument;
    struct rlimit limit;
    assert_int_equal(getrlimit(RLIMIT_MEMLOCK, &limit), 0);
    use_fake("verbs,tcp");
    limit_locked_memory(limit.rlim_max / 1024 < *kib ? limit.rlim_max / 1024 : *kib);
    if (is_tcp(open_and_exchange(self, NULL).provider)) {
        assert_one_warning(self, "verbs;ofi_rxm", "ulimit -l");
        return;
    }
    ofishim_window *window = NULL;
    assert_ok(ofishim_window_allocate(self->context, NULL, 16 << 20, NULL, &window));
    assert_one_warning(self, "reached by messages", "ulimit -l");
}

static void a_missing_vni_is_explained(struct rank *self)
{
    setenv("TEST_FAKE_OPTIONS", "no-vni", 1);
    use_fake("cxi");
    assert_open_fails(self, OFISHIM_ERR_NO_PROVIDER, "cxi needs a VNI");
    use_fake("cxi,tcp");
    assert_chooses(self, "tcp");
    assert_one_warning(self, "cxi needs a VNI", "single_node_vni");
}

struct service {
    const char *provider;
    const char *options;
    const char *atomics;
    ofishim_support rma;
    ofishim_support tagged;
    int endpoint_count;
};

static void what_is_reported_is_what_is_used(struct rank *self)
{
    const struct service *expected = self->argument;
    const bool native_atomics = strcmp(expected->atomics, "native") == 0;
    use_fake(expected->provider);
    setenv("TEST_FAKE_OPTIONS", expected->options, 1);
    setenv("OFISHIM_ATOMICS", expected->atomics, 1);
    const ofishim_info info = open_and_exchange(self, NULL);
    assert_int_equal(info.rma, expected->rma);
    assert_int_equal(info.tagged, expected->tagged);
    assert_int_equal(info.atomics,
                     native_atomics ? OFISHIM_SUPPORT_NATIVE : OFISHIM_SUPPORT_EMULATED);
    assert_int_equal(info.endpoint_count, expected->endpoint_count);

    static const double data[1 << 16];
    const int next = (self->rank + 1) % self->size;
    ofishim_window *window = NULL;
    assert_ok(ofishim_window_allocate(self->context, NULL, sizeof data, NULL, &window));
    assert_ok(ofishim_put(window, next, 0, data, sizeof data, NULL));
    assert_ok(ofishim_accumulate(window, next, 0, data, 8, OFISHIM_DOUBLE, data, NULL));
    assert_ok(ofishim_window_free(window));
    assert_int_equal(fake_count("writes") > 0, info.rma == OFISHIM_SUPPORT_NATIVE);
    assert_int_equal(fake_count("atomics") > 0, native_atomics);

    assert_ok(ofishim_close(self->context));
    self->context = NULL;
    assert_int_equal(fake_count("objects"), 0);
}

static void native_atomics_are_not_silently_emulated(struct rank *self)
{
    use_fake("ucx");
    setenv("OFISHIM_ATOMICS", "native", 1);
    assert_open_fails(self, OFISHIM_ERR_NO_PROVIDER, "no native atomics");
}

// The remaining cases run on the real libfabric.

static void tcp_in_any_case_means_the_family(struct rank *self)
{
    setenv("OFISHIM_PROVIDER", "TCP", 1);
    const char *provider = open_and_exchange(self, NULL).provider;
    assert_true(is_tcp(provider));
    assert_no_warning();
}

static void a_layered_name_means_only_itself(struct rank *self)
{
    setenv("OFISHIM_PROVIDER", "tcp;ofi_rxm", 1);
    assert_chooses(self, "tcp;ofi_rxm");
    assert_no_warning();
}

static void shm_then_tcp_suits_one_host_and_several(struct rank *self)
{
    setenv("OFISHIM_PROVIDER", "shm,tcp", 1);
    if (self->placement == ONE_HOST) {
        assert_chooses(self, "shm");
    } else {
        assert_true(is_tcp(open_and_exchange(self, NULL).provider));
        assert_holds(why_lost(self, "shm"), "other hosts");
    }
}

static void a_misspelt_name_is_refused_with_the_valid_ones(struct rank *self)
{
    if (self->rank == 1) setenv("OFISHIM_PROVIDER", "tpc", 1);
    assert_open_fails(self, OFISHIM_ERR_SETTING, "\"tpc\"");
    assert_holds(ofishim_last_error(), "did you mean tcp");
    assert_holds(ofishim_last_error(), "verbs;ofi_rxm");
}

static void the_error_blames_fi_provider(struct rank *self)
{
    setenv("FI_PROVIDER", self->argument, 1);
    setenv("OFISHIM_PROVIDER", "sockets", 1);
    assert_open_fails(self, OFISHIM_ERR_NO_PROVIDER, "hides it");
    assert_holds(ofishim_last_error(), "FI_PROVIDER");
}

// clang-format off
#define WITH(body, name, ...) {#body "/" name, body, __VA_ARGS__}
#define SERVES(provider, options, atomics, rma, tagged, endpoints)                                 \
    WITH(what_is_reported_is_what_is_used, provider " " options " " atomics,                       \
         &(struct service){provider, options, atomics, OFISHIM_SUPPORT_##rma,                      \
                           OFISHIM_SUPPORT_##tagged, endpoints})
// clang-format on

int main(void)
{
    const struct rank_case one_host[] = {
        CASE(the_table_beats_the_order_of_the_list),
        WITH(all_move_on_when_one_rank_fails, "fabric", "cxi:fi_fabric"),
        WITH(all_move_on_when_one_rank_fails, "domain", "cxi:fi_domain"),
        WITH(all_move_on_when_one_rank_fails, "enable", "cxi:fi_enable"),
        WITH(all_move_on_when_one_rank_fails, "registration", "cxi:fi_mr_reg"),
        WITH(all_move_on_when_one_rank_lacks_the_provider, "first", &(int){0}),
        WITH(all_move_on_when_one_rank_lacks_the_provider, "last", &(int){RANKS - 1}),
        CASE(each_rank_may_rule_out_another_provider),
        WITH(falling_back_to_tcp_warns_once, "all", NULL),
        WITH(falling_back_to_tcp_warns_once, "one", &(int){2}),
        CASE(hardware_on_only_some_ranks_warns_once),
        CASE(a_named_provider_is_not_replaced),
        CASE(a_named_provider_that_is_absent_is_an_error),
        CASE(the_second_of_a_list_comes_with_a_warning),
        CASE(an_excluded_provider_is_left_without_a_warning),
        WITH(nics_of_one_kind_are_spread_over_the_ranks, "cxi", "cxi"),
        WITH(nics_of_one_kind_are_spread_over_the_ranks, "verbs", "verbs"),
        CASE(a_named_nic_serves_every_rank),
        CASE(low_locked_memory_is_named_in_the_warning),
        CASE(low_locked_memory_is_named_in_the_error),
        WITH(no_limit_on_locked_memory_leaves_a_job_unexplained, "2 MiB", &(rlim_t){2048}),
        WITH(no_limit_on_locked_memory_leaves_a_job_unexplained, "8 MiB", &(rlim_t){8192}),
        CASE(a_missing_vni_is_explained),
        SERVES("cxi", "", "auto", NATIVE, NATIVE, 1),
        SERVES("cxi", "", "native", NATIVE, NATIVE, 1),
        SERVES("cxi", "split-atomics", "native", NATIVE, NATIVE, 2),
        SERVES("cxi", "no-rma", "auto", EMULATED, NATIVE, 1),
        SERVES("efa", "", "auto", NATIVE, NATIVE, 1),
        SERVES("efa-direct", "", "auto", NATIVE, EMULATED, 1),
        SERVES("verbs", "", "auto", NATIVE, NATIVE, 1),
        SERVES("opx", "", "native", EMULATED, NATIVE, 1),
        SERVES("psm3", "", "auto", NATIVE, NATIVE, 1),
        SERVES("ucx", "", "auto", EMULATED, NATIVE, 1),
        CASE(native_atomics_are_not_silently_emulated),
        CASE(tcp_in_any_case_means_the_family),
        CASE(a_layered_name_means_only_itself),
        CASE(a_misspelt_name_is_refused_with_the_valid_ones),
        WITH(the_error_blames_fi_provider, "another", "tcp"),
        WITH(the_error_blames_fi_provider, "excluded", "^sockets"),
    };
    const struct rank_case both[] = {CASE(shm_then_tcp_suits_one_host_and_several)};
    const struct suite suites[] = {
        {RANKS, ONE_HOST, CASES(one_host), .no_context = true, .fresh = true},
        {2, ONE_HOST | HOSTS, CASES(both), .no_context = true, .fresh = true}};
    return run_suites(suites, COUNT_OF(suites));
}
