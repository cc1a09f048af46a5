// Opening, describing and closing contexts.
#include "support/data.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void assert_open_fails(const ofishim_options *options, ofishim_status expected,
                              const char *words)
{
    ofishim_context *context = NULL;
    assert_error(ofishim_open(options, &context), expected, words);
    assert_null(context);
}

// This must be the first open of its process.
static void a_missing_library_on_one_rank_fails_on_all(struct rank *self)
{
    ofishim_options options = rank_options(self);
    if (self->rank == 1) options.library = "/nowhere/libfabric.so.1";
    assert_open_fails(&options, OFISHIM_ERR_LIBRARY, "/nowhere/libfabric.so.1");
    if (self->rank != 1) assert_non_null(strstr(ofishim_last_error(), "rank 1"));
}

static void bad_options_on_one_rank_fail_on_all(struct rank *self)
{
    const ofishim_options good = rank_options(self);
    ofishim_options bad = good;
    const ofishim_options *options = self->rank == 1 ? &bad : &good;
    bad.progress = (ofishim_progress_mode)9;
    assert_open_fails(options, OFISHIM_ERR_SETTING, "progress");
    bad = good;
    bad.provider = "tpc";
    assert_open_fails(options, OFISHIM_ERR_SETTING, "tpc");
    bad = good;
    bad.reserved = 1;
    assert_open_fails(options, OFISHIM_ERR_UNSUPPORTED, "reserved");

    ofishim_context *context = NULL;
    assert_error(ofishim_open(&good, self->rank == 1 ? NULL : &context), OFISHIM_ERR_ARGUMENT,
                 "null");
}

static void ranks_must_agree_on_atomics(struct rank *self)
{
    ofishim_options options = rank_options(self);
    options.atomics_mode = self->rank == 1 ? OFISHIM_ATOMICS_NATIVE : OFISHIM_ATOMICS_SOFTWARE;
    assert_open_fails(&options, OFISHIM_ERR_SETTING, "OFISHIM_ATOMICS");
}

static void an_absent_provider_is_named_on_all(struct rank *self)
{
    ofishim_options options = rank_options(self);
    options.provider = "cxi";
    assert_open_fails(&options, OFISHIM_ERR_NO_PROVIDER, "cxi");
}

static void bad_groups_are_refused(struct rank *self)
{
    const ofishim_group groups[] = {{sizeof(ofishim_group), 2, 2, self->group.allgather, NULL},
                                    {sizeof(ofishim_group), 0, -1, self->group.allgather, NULL},
                                    {sizeof(ofishim_group), 0, 2, NULL, NULL},
                                    {0, 0, 1, NULL, NULL}};
    ofishim_options options = rank_options(self);
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        options.group = &groups[i];
        assert_open_fails(&options, OFISHIM_ERR_ARGUMENT, "group");
    }
}

struct failing_gather {
    const ofishim_group *real;
    int calls_left;
};

static int gather_or_fail(void *user, const void *mine, void *all, size_t length)
{
    struct failing_gather *gather = user;
    if (gather->calls_left-- <= 0) return 42;
    return gather->real->allgather(gather->real->user, mine, all, length);
}

static void each_allgather_of_open_fails_in_turn(struct rank *self)
{
    struct failing_gather gather = {&self->group, 0};
    const ofishim_group group = {sizeof group, self->rank, self->size, gather_or_fail, &gather};
    ofishim_options options = rank_options(self);
    options.group = &group;
    ofishim_context *context = NULL;
    for (int calls = 0; context == NULL; calls++) {
        gather.calls_left = calls;
        const ofishim_status status = ofishim_open(&options, &context);
        if (gather.calls_left < 0) assert_error(status, OFISHIM_ERR_ALLGATHER, "42");
    }
    gather.calls_left = INT32_MAX;
    assert_ok(ofishim_close(context));
}

static void a_failed_call_leaves_a_null_handle(struct rank *self)
{
    ofishim_window *window = (void *)self;
    ofishim_mutexes *mutexes = (void *)self;
    ofishim_region *region = (void *)self;
    ofishim_listener *listener = (void *)self;
    ofishim_channel *channel = (void *)self;
    assert_status(ofishim_window_allocate(NULL, NULL, 8, NULL, &window), OFISHIM_ERR_ARGUMENT);
    assert_status(ofishim_mutexes_create(NULL, NULL, 1, &mutexes), OFISHIM_ERR_ARGUMENT);
    assert_status(ofishim_region_register(NULL, self, 8, NULL, &region), OFISHIM_ERR_ARGUMENT);
    assert_status(ofishim_listener_open(NULL, NULL, NULL, &listener), OFISHIM_ERR_ARGUMENT);
    assert_status(ofishim_channel_connect(NULL, NULL, NULL, &channel), OFISHIM_ERR_ARGUMENT);
    assert_true(!window && !mutexes && !region && !listener && !channel);
}

static void structs_may_be_newer_than_the_library_but_not_cut_short(struct rank *self)
{
    struct {
        ofishim_options known;
        uint64_t future;
    } newer = {rank_options(self), 1};
    newer.known.struct_size = sizeof newer;
    assert_open_fails(&newer.known, OFISHIM_ERR_UNSUPPORTED, "options");
    newer.future = 0;
    ofishim_context *context = NULL;
    assert_ok(ofishim_open(&newer.known, &context));
    assert_ok(ofishim_close(context));

    ofishim_options options = rank_options(self);
    assert_ok(ofishim_open(&options, &context));
    options.struct_size = sizeof(void *);
    assert_open_fails(&options, OFISHIM_ERR_ARGUMENT, "struct_size");

    ofishim_info infos[2];
    memset(infos, 0xaa, sizeof infos);
    infos[0].struct_size = sizeof infos[0];
    assert_ok(ofishim_get_info(context, infos));
    assert_string_equal(infos[0].provider, info_of(context).provider);
    assert_true(is_filled_with(&infos[1], sizeof infos[1], 0xaa));
    infos[0].struct_size = sizeof infos;
    assert_ok(ofishim_get_info(context, infos));
    assert_int_equal(infos[0].size, self->size);
    assert_true(is_filled_with(&infos[1], sizeof infos[1], 0));
    infos[0].struct_size = offsetof(ofishim_info, reserved);
    assert_error(ofishim_get_info(context, infos), OFISHIM_ERR_ARGUMENT, "struct_size");
    assert_ok(ofishim_close(context));
}

static void contexts_are_independent(struct rank *self)
{
    enum { CONTEXTS = 3 };
    const int reversed[] = {2, 1, 0};
    const ofishim_group other = rank_subgroup(self, reversed, 3, 0);
    ofishim_context *contexts[CONTEXTS];
    ofishim_window *windows[CONTEXTS];
    for (int i = 0; i < CONTEXTS; i++) {
        ofishim_options options = rank_options(self);
        if (i == 1) options.group = &other;
        assert_ok(ofishim_open(&options, &contexts[i]));
        assert_ok(ofishim_window_allocate(contexts[i], NULL, 8, NULL, &windows[i]));
        add_to_word(windows[i], 0, 0, i + 1);
    }
    assert_int_equal(info_of(contexts[1]).rank, 2 - self->rank);
    assert_status(ofishim_put(ofishim_address_space(contexts[0]), 0, part_of(windows[2], 0).address,
                              "", 1, NULL),
                  OFISHIM_ERR_RANGE);
    for (int i = 0; i < CONTEXTS; i++) {
        assert_ok(ofishim_window_barrier(windows[i]));
        assert_int_equal(get_word(windows[i], 0, 0), (i + 1) * self->size);
        assert_ok(ofishim_close(contexts[i])); // Which frees the window.
    }
}

static int is_set(void *flag)
{
    return *(atomic_int *)flag;
}

static void manual_progress_serves_peers_only_inside_the_library(struct rank *self)
{
    ofishim_options options = rank_options(self);
    options.progress = OFISHIM_PROGRESS_MANUAL;
    options.shared_memory = OFISHIM_SWITCH_OFF;
    options.atomics_mode = OFISHIM_ATOMICS_SOFTWARE;
    assert_ok(ofishim_open(&options, &self->context));
    assert_int_equal(info_of(self->context).progress, OFISHIM_PROGRESS_MANUAL);
    ofishim_window *window = new_window(self, 8);
    atomic_int *answered = self->shared;
    // The last to come, at first contact, must release the others without another call.
    if (self->rank == 2) sleep_ms(50);
    assert_ok(ofishim_window_barrier(window));
    rank_meet(self, NULL);
    if (self->rank == 0) {
        sleep_ms(50);
        assert_false(*answered);
        assert_ok(ofishim_progress_until(self->context, is_set, answered));
    } else if (self->rank == 1) {
        add_to_word(window, 0, 0, 1);
        *answered = 1;
    }
    // Collective calls must keep serving those who have not reached them yet.
    if (self->rank == 2) sleep_ms(60), add_to_word(window, 0, 0, 1);
    assert_ok(ofishim_window_free(new_window(self, 8)));
    if (self->rank == 2) sleep_ms(10), assert_int_equal(add_to_word(window, 0, 0, 1), 2);
    rank_close(self);
}

static void a_wait_elsewhere_serves_peers_and_then_the_thread_does(struct rank *self)
{
    enum { ASSISTING, COMPUTING, DONE };
    ofishim_options options = rank_options(self);
    options.progress = OFISHIM_PROGRESS_THREAD;
    options.shared_memory = OFISHIM_SWITCH_OFF;
    options.atomics_mode = OFISHIM_ATOMICS_SOFTWARE;
    assert_ok(ofishim_open(&options, &self->context));
    assert_int_equal(ofishim_assist(NULL), 0);
    ofishim_window *window = new_window(self, 8);
    atomic_int *stage = self->shared;
    *stage = ASSISTING;
    rank_barrier(self);
    if (self->rank == 0) {
        for (int found = 0; found < 10;) found += ofishim_assist(self->context);
        *stage = COMPUTING;
        while (*stage != DONE) sleep_ms(1);
    } else if (self->rank == 1) {
        int64_t count = 0;
        while (*stage == ASSISTING) assert_int_equal(add_to_word(window, 0, 0, 1), count++);
        for (int more = 0; more < 10; more++)
            assert_int_equal(add_to_word(window, 0, 0, 1), count++);
        *stage = DONE;
    }
    assert_ok(ofishim_window_free(window));
    rank_close(self);
}

static char *dump(ofishim_context *context, ofishim_format format)
{
    size_t length = 0;
    assert_status(ofishim_dump(context, format, NULL, 0, &length), OFISHIM_ERR_TRUNCATED);
    const size_t room = 2 * length;
    char *text = memset(malloc(room), 'x', room);
    assert_status(ofishim_dump(context, format, text, 10, &length), OFISHIM_ERR_TRUNCATED);
    assert_true(is_filled_with(text + 10, room - 10, 'x'));
    assert_ok(ofishim_dump(context, format, text, room, &length));
    assert_int_equal(strlen(text) + 1, length);
    return text;
}

static void the_dump_is_json_and_holds_no_secret(struct rank *self)
{
    const ofishim_options options = rank_options(self);
    ofishim_context *context = NULL;
    ofishim_region *region = NULL;
    static char memory[54321];
    assert_ok(ofishim_open(&options, &context));
    assert_ok(ofishim_region_register(context, memory, sizeof memory, NULL, &region));
    ofishim_address address;
    char printed[OFISHIM_ADDRESS_TEXT_SIZE];
    assert_ok(ofishim_get_address(context, &address));
    assert_ok(ofishim_address_print(&address, printed, sizeof printed));
    for (int format = OFISHIM_FORMAT_TEXT; format <= OFISHIM_FORMAT_JSON; format++) {
        char *text = dump(context, (ofishim_format)format);
        assert_non_null(strstr(text, "54321"));
        assert_null(strstr(text, strrchr(printed, '/') + 1));
        if (format == OFISHIM_FORMAT_JSON) {
            // Perl, which runs the tests, brings this parser.
            FILE *parser = popen("json_pp >/dev/null", "w");
            assert_true(parser != NULL && fputs(text, parser) >= 0);
            assert_int_equal(pclose(parser), 0);
        }
        free(text);
    }
    size_t length = 0;
    assert_status(ofishim_dump(context, (ofishim_format)7, NULL, 0, &length), OFISHIM_ERR_ARGUMENT);
    assert_ok(ofishim_close(context));
}

int main(void)
{
    static const struct rank_case cases[] = {
        CASE(a_missing_library_on_one_rank_fails_on_all),
        CASE(bad_options_on_one_rank_fail_on_all),
        CASE(ranks_must_agree_on_atomics),
        CASE(an_absent_provider_is_named_on_all),
        CASE(bad_groups_are_refused),
        CASE(each_allgather_of_open_fails_in_turn),
        CASE(a_failed_call_leaves_a_null_handle),
        CASE(structs_may_be_newer_than_the_library_but_not_cut_short),
        CASE(contexts_are_independent),
        CASE(manual_progress_serves_peers_only_inside_the_library),
        CASE(a_wait_elsewhere_serves_peers_and_then_the_thread_does),
        CASE(the_dump_is_json_and_holds_no_secret),
    };
    const struct suite suite = {
        .ranks = 3, .placements = ONE_HOST | MIXED, CASES(cases), .no_context = true};
    return run_suites(&suite, 1);
}
