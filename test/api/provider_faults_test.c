// Each call to the provider fails in turn on rank 1, through the fake libfabric.
#include "support/data.h"
#include "support/process.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct profile {
    const char *provider;
    const char *options;
    ofishim_atomics_mode atomics;
};

static long fake_count(const char *name)
{
    void *fake = dlopen(getenv("TEST_FAKE_LIBRARY"), RTLD_NOW | RTLD_NOLOAD);
    assert_non_null(fake);
    const long count = ((long (*)(const char *))dlsym(fake, "fake_fabric_count"))(name);
    dlclose(fake);
    return count;
}

static void each_provider_call_of_open_fails_in_turn(struct rank *self)
{
    const struct profile *profile = self->argument;
    setenv("TEST_FAKE_PROVIDERS", profile->provider, 1);
    setenv("TEST_FAKE_OPTIONS", profile->options, 1);
    ofishim_options options = rank_options(self);
    options.library = getenv("TEST_FAKE_LIBRARY");
    options.atomics_mode = profile->atomics;
    options.progress = OFISHIM_PROGRESS_MANUAL; // So that every call is made inside open.
    assert_ok(ofishim_open(&options, &self->context));
    rank_close(self);
    const int descriptors = count_descriptors();

    atomic_int *done = self->shared;
    int refusals = 0;
    for (int call = 1; !*done; call++) {
        char number[16];
        (void)snprintf(number, sizeof number, "%d", call);
        rank_barrier(self);
        const long failures = fake_count("failures");
        if (self->rank == 1) setenv("TEST_FAKE_FAIL_CALL", number, 1);
        const ofishim_status status = ofishim_open(&options, &self->context);
        if (self->rank == 1 && fake_count("failures") == failures) *done = 1;
        rank_meet(self, NULL);
        if (status != OFISHIM_OK) {
            assert_true(status == OFISHIM_ERR_PROVIDER || status == OFISHIM_ERR_NO_PROVIDER ||
                        status == OFISHIM_ERR_MEMORY);
            assert_error(status, status, "rank 1");
            refusals++;
        } else if (!*done) {
            exercise(self); // It found another way.
            rank_close(self);
        }
        ofishim_abandon(self->context);
        self->context = NULL;
        assert_int_equal(fake_count("objects"), 0);
        assert_int_equal(count_descriptors(), descriptors);
    }
    unsetenv("TEST_FAKE_FAIL_CALL");
    assert_true(refusals > 5);
}

int main(void)
{
    static const struct profile bound = {"cxi", "split-atomics", OFISHIM_ATOMICS_NATIVE};
    static const struct profile pinned = {"efa", "shallow", OFISHIM_ATOMICS_AUTO};
    static const struct rank_case cases[] = {
        {"each_provider_call_of_open_fails_in_turn on cxi",
         each_provider_call_of_open_fails_in_turn, &bound},
        {"each_provider_call_of_open_fails_in_turn on efa",
         each_provider_call_of_open_fails_in_turn, &pinned},
    };
    const struct suite suite = {
        .ranks = 2, .placements = ONE_HOST | HOSTS, CASES(cases), .no_context = true};
    char sockets[] = "/tmp/ofishim-XXXXXX";
    if (mkdtemp(sockets) == NULL) return EXIT_FAILURE;
    setenv("TEST_FAKE_SOCKETS", sockets, 1);
    const int status = run_suites(&suite, 1);
    rmdir(sockets);
    return status;
}
