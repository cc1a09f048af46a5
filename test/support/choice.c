#include "choice.h"

#include "network.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int warning_count;
static char last_warning[4096];

static const char *fake_path(void)
{
    const char *path = getenv("TEST_FAKE_LIBRARY");
    assert_non_null(path);
    return path;
}

void use_fake(const char *providers)
{
    setenv("OFISHIM_LIBRARY", fake_path(), 1);
    setenv("TEST_FAKE_PROVIDERS", providers, 1);
    // A job without a network of its own is kept to "lo", which no fake NIC is called.
    unsetenv("OFISHIM_INTERFACE");
}

void choose_provider_of_case(const struct rank *self)
{
    if (has_rdma_device()) return;
    use_fake(self->argument);
    if (strcmp(self->argument, "efa-direct") != 0) setenv("OFISHIM_PROVIDER", self->argument, 1);
}

long fake_count(const char *name)
{
    long (*count)(const char *) = NULL;
    *(void **)&count = dlsym(dlopen(fake_path(), RTLD_NOW), "fake_fabric_count");
    return count(name);
}

const char *fake_variable(const char *name)
{
    const char *(*variable)(const char *) = NULL;
    *(void **)&variable = dlsym(dlopen(fake_path(), RTLD_NOW), "fake_fabric_variable");
    return variable(name);
}

static void note_warning(void *user, ofishim_log_level level, const char *message)
{
    (void)user;
    if (level > OFISHIM_LOG_WARN) return;
    warning_count++;
    (void)snprintf(last_warning, sizeof last_warning, "%s", message);
}

static ofishim_status open_context(struct rank *self, ofishim_options *options)
{
    ofishim_set_log_hook(note_warning, NULL);
    options->shared_memory = OFISHIM_SWITCH_OFF;
    return ofishim_open(options, &self->context);
}

ofishim_info open_and_exchange(struct rank *self, ofishim_options *options)
{
    ofishim_options defaults = rank_options(self);
    assert_ok(open_context(self, options != NULL ? options : &defaults));

    ofishim_window *window = NULL;
    const int next = (self->rank + 1) % self->size;
    const int64_t word = 1000 + next;
    assert_ok(ofishim_window_allocate(self->context, NULL, sizeof word, NULL, &window));
    assert_ok(ofishim_put(window, next, 0, &word, sizeof word, NULL));
    assert_ok(ofishim_window_barrier(window));
    assert_int_equal(*(int64_t *)ofishim_window_base(window), 1000 + self->rank);
    assert_ok(ofishim_window_free(window));

    ofishim_info info = {.struct_size = sizeof info};
    assert_ok(ofishim_get_info(self->context, &info));
    return info;
}

void assert_open_fails(struct rank *self, ofishim_status status, const char *words)
{
    ofishim_options options = rank_options(self);
    assert_error(open_context(self, &options), status, words);
}

void assert_one_warning(struct rank *self, const char *words, const char *more_words)
{
    int counts[JOB_MAX_RANKS];
    assert_int_equal(self->group.allgather(self->group.user, &warning_count, counts, sizeof(int)),
                     0);
    int total = 0;
    for (int rank = 0; rank < self->size; rank++) total += counts[rank];
    assert_int_equal(total, 1);
    if (warning_count == 0) return;
    assert_holds(last_warning, words);
    assert_holds(last_warning, more_words);
}

void assert_no_warning(void)
{
    assert_string_equal(last_warning, "");
}

const char *why_lost(const struct rank *self, const char *provider)
{
    for (size_t index = 0;; index++) {
        ofishim_candidate candidate = {.struct_size = sizeof candidate};
        assert_ok(ofishim_get_candidate(self->context, index, &candidate));
        if (strcmp(candidate.provider, provider) == 0) return candidate.reason;
    }
}

bool is_tcp(const char *provider)
{
    return strncmp(provider, "tcp", 3) == 0 || strncmp(provider, "net", 3) == 0;
}

void check_holds(const char *text, const char *words, const char *file, int line)
{
    if (text != NULL && strstr(text, words) != NULL) return;
    print_error("# \"%s\" lacks \"%s\"\n", text != NULL ? text : "(null)", words);
    _assert_true(0, "the text above", file, line);
}
