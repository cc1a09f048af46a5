// One host loads the libfabric of TEST_FIRST_LIBRARY and the other that of TEST_SECOND_LIBRARY.
#include "support/choice.h"

#include <ofishim/loader.h>

#include <stdlib.h>
#include <string.h>

enum { LONGEST = 1 << 20 };

static void use_own_release(const struct rank *self, int first_rank)
{
    const char *library =
        getenv(self->rank == first_rank ? "TEST_FIRST_LIBRARY" : "TEST_SECOND_LIBRARY");
    if (library == NULL) abort();
    setenv("OFISHIM_LIBRARY", library, 1);
    setenv("OFISHIM_TIMEOUT", "30", 1);
}

static void the_hosts_agree_on_tcp(struct rank *self)
{
    use_own_release(self, *(const int *)self->argument);
    assert_true(is_tcp(open_and_exchange(self, NULL).provider));
    assert_no_warning();
    assert_null(getenv("FI_OFI_RXM_ENABLE_DYN_RBUF"));

    static double ones[LONGEST / sizeof(double)];
    for (size_t at = 0; at < COUNT_OF(ones); at++) ones[at] = 1;
    ofishim_window *window = NULL;
    assert_ok(ofishim_window_allocate(self->context, NULL, LONGEST, NULL, &window));
    assert_ok(ofishim_put(window, 1 - self->rank, 0, ones, LONGEST, NULL));
    int sums = 0;
    for (size_t bytes = 8; bytes <= LONGEST; bytes *= 2, sums++) {
        assert_ok(
            ofishim_accumulate(window, 1 - self->rank, 0, ones, bytes, OFISHIM_DOUBLE, ones, NULL));
    }
    assert_ok(ofishim_window_barrier(window));
    const double *values = ofishim_window_base(window);
    assert_int_equal((int)values[0], 1 + sums);
    assert_int_equal((int)values[COUNT_OF(ones) - 1], 2);
    assert_ok(ofishim_window_free(window));
}

static void a_setting_that_keeps_them_apart_is_named(struct rank *self)
{
    use_own_release(self, 0);
    setenv("OFISHIM_PROVIDER", "tcp;ofi_rxm", 1);
    setenv("FI_OFI_RXM_ENABLE_DYN_RBUF", "1", 1);
    const ofishim_fi_table *fi = NULL;
    assert_ok(ofishim_load(OFISHIM_FI_HEADER_VERSION, NULL, &fi));
    const bool old = fi->version() < FI_VERSION(1, 18);
    bool olds[2];
    assert_int_equal(self->group.allgather(self->group.user, &old, olds, sizeof old), 0);
    if (olds[0] == olds[1]) {
        open_and_exchange(self, NULL);
        return;
    }
    assert_open_fails(self, OFISHIM_ERR_NO_PROVIDER, "FI_OFI_RXM_ENABLE_DYN_RBUF is");
    assert_holds(ofishim_last_error(), "set it to 0 on every rank");
    assert_holds(ofishim_last_error(), "rank 0 has libfabric");
}

int main(void)
{
    const struct rank_case cases[] = {{"the_hosts_agree_on_tcp", the_hosts_agree_on_tcp, &(int){0}},
                                      {"whichever_has_rank_0", the_hosts_agree_on_tcp, &(int){1}},
                                      CASE(a_setting_that_keeps_them_apart_is_named)};
    const struct suite suite = {2, HOSTS, CASES(cases), .no_context = true, .fresh = true};
    return run_suites(&suite, 1);
}
