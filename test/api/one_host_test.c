// A job on one host needs no provider, and so loads no libfabric until somebody asks about it.
#include "support/choice.h"
#include "support/data.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

static bool libfabric_is_loaded(void)
{
    return dlopen("libfabric.so.1", RTLD_LAZY | RTLD_NOLOAD) != NULL;
}

// Forgets the settings by which a run of all tests chooses its library and provider.
static void open_by_default(struct rank *self, ofishim_options options)
{
    unsetenv("OFISHIM_LIBRARY");
    unsetenv("OFISHIM_PROVIDER");
    assert_ok(ofishim_open(&options, &self->context));
}

static const char *provider_in_use(const struct rank *self)
{
    ofishim_job_info job = {.struct_size = sizeof job};
    assert_ok(ofishim_get_job_info(self->context, &job));
    assert_int_equal(job.rank, self->rank);
    assert_int_equal(job.size, self->size);
    assert_int_equal(job.host_count, 1);
    return job.provider;
}

static void pass_a_message(struct rank *self, size_t length)
{
    unsigned char *sent = malloc(length);
    unsigned char *received = malloc(length);
    fill_pattern(sent, length, (uint64_t)self->rank);
    ofishim_request *request = NULL;
    assert_ok(ofishim_receive_start(self->context, previous_rank(self), 1, OFISHIM_EXACT_TAG,
                                    received, length, NULL, NULL, &request));
    assert_ok(ofishim_send(self->context, next_rank(self), 1, sent, length));
    assert_ok(ofishim_request_wait(request, NULL));
    assert_true(has_pattern(received, length, (uint64_t)previous_rank(self)));
    free(sent);
    free(received);
}

static void a_site_that_names_absent_hardware_does_not_matter(struct rank *self)
{
    setenv("FI_PROVIDER", "verbs", 1);
    open_by_default(self, rank_options(self));
    exercise(self);
    pass_a_message(self, 8);
    pass_a_message(self, 3 * MIB);
    assert_string_equal(provider_in_use(self), "none");
    assert_false(libfabric_is_loaded());
    assert_string_equal(info_of(self->context).provider, "none");
    exercise(self);
}

static void asking_describes_the_provider_that_would_serve(struct rank *self)
{
    open_by_default(self, rank_options(self));
    assert_false(libfabric_is_loaded());
    const ofishim_info info = info_of(self->context);
    assert_true(libfabric_is_loaded());
    assert_true(is_tcp(info.provider));
    assert_holds(info.library_path, "libfabric.so");
    assert_true(info.library_version != 0 && info.candidate_count > 0);
    ofishim_candidate best = {.struct_size = sizeof best};
    assert_ok(ofishim_get_candidate(self->context, 0, &best));
    assert_string_equal(best.provider, info.provider);
    assert_string_equal(provider_in_use(self), "none");
    exercise(self);
}

static void one_rank_that_asks_for_a_provider_gets_it_for_all(struct rank *self)
{
    ofishim_options options = rank_options(self);
    if (self->rank == 1) options.interface = "lo";
    open_by_default(self, options);
    assert_true(is_tcp(provider_in_use(self)));
    exercise(self);
    pass_a_message(self, 3 * MIB);
}

int main(void)
{
    static const struct rank_case cases[] = {
        CASE(a_site_that_names_absent_hardware_does_not_matter),
        CASE(asking_describes_the_provider_that_would_serve),
        CASE(one_rank_that_asks_for_a_provider_gets_it_for_all),
    };
    const struct suite suite = {2, ONE_HOST, CASES(cases), .no_context = true, .fresh = true};
    return run_suites(&suite, 1);
}
