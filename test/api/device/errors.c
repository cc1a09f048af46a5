// What goes wrong with devices, and that nothing else is lost by it.
#include "cases.h"
#include "support/choice.h"

#include <dlfcn.h>
#include <stdlib.h>

static const ofishim_memory_options first_device = {sizeof first_device, OFISHIM_MEMORY_DEVICE, 0,
                                                    0};

static ofishim_status try_allocate(struct rank *self, size_t length, int device)
{
    const ofishim_memory_options options = {sizeof options, OFISHIM_MEMORY_DEVICE, device, 0};
    ofishim_window *window = NULL;
    const ofishim_status status =
        ofishim_window_allocate(self->context, NULL, length, &options, &window);
    assert_true((window != NULL) == (status == OFISHIM_OK));
    return status;
}

void bad_requests_are_named_and_lose_nothing(struct rank *self)
{
    ofishim_context *context = self->context;
    ofishim_window *window = new_device_window(self, 4 * KIB);
    const bool culprit = self->rank == 1;
    assert_error(try_allocate(self, 8, culprit ? 99 : 0), OFISHIM_ERR_ARGUMENT,
                 "there is no device 99");
    assert_error(try_allocate(self, 0, -1), OFISHIM_ERR_ARGUMENT, "there is no device -1");
    assert_error(try_allocate(self, culprit ? 4096 * GIB : 8, 0), OFISHIM_ERR_MEMORY,
                 "on device 0: only");

    int64_t host = 1;
    unsigned char *memory = gpu_allocate(0, KIB);
    ofishim_region *region = NULL;
    const ofishim_memory_options second_device = {sizeof second_device, OFISHIM_MEMORY_DEVICE, 1,
                                                  0};
    assert_error(ofishim_region_register(context, &host, 8, &first_device, &region),
                 OFISHIM_ERR_ARGUMENT, "is not device memory");
    assert_error(ofishim_region_register(context, memory, 8, &second_device, &region),
                 OFISHIM_ERR_ARGUMENT, gpu_count() > 1 ? "is on device 0" : "no device 1");
    assert_error(ofishim_region_register(context, memory, KIB + 1, NULL, &region),
                 OFISHIM_ERR_ARGUMENT, "past the end");
    assert_error(ofishim_send(context, 0, 0, memory + 1, KIB), OFISHIM_ERR_ARGUMENT,
                 "past the end");
    assert_error(ofishim_receive(context, 0, 0, 0, memory, 2 * KIB, NULL), OFISHIM_ERR_ARGUMENT,
                 "past the end");
    assert_error(ofishim_copy(context, NULL, memory, 1), OFISHIM_ERR_ARGUMENT,
                 "`destination` is null");

    void *local[] = {&host, memory + KIB - 4};
    const uint64_t remote[] = {0, 8};
    const ofishim_pieces list = {local, remote, 2, 8};
    assert_error(ofishim_put_vector(window, next_rank(self), &list, 1, NULL), OFISHIM_ERR_ARGUMENT,
                 "past the end");
    assert_int_equal(get_word(window, next_rank(self), 0), 0);
    assert_ok(ofishim_window_free(window));
    gpu_free(memory);
    exercise(self);
}

// New memory probably gets the old address, and must not be taken for it.
void memory_freed_too_soon_is_reported(struct rank *self)
{
    ofishim_window *space = ofishim_address_space(self->context);
    ofishim_window *bystander = new_window(self, 8);
    unsigned char *memory = gpu_allocate(self->rank, KIB);
    ofishim_key_info next;
    ofishim_region *region = exchange_keys(self, memory, KIB, NULL, &next);
    gpu_free(memory);
    unsigned char *successor = new_device_pattern(self, KIB, 5);
    rank_barrier(self);
    int64_t word = 1;
    put_word(bystander, next.peer, 0, 7);
    assert_error(ofishim_fetch_add(space, next.peer, next.address, OFISHIM_INT64, 1, &word, NULL),
                 OFISHIM_ERR_DEVICE, "freed that device memory");
    assert_ok(
        ofishim_accumulate(space, next.peer, next.address, &word, 8, OFISHIM_INT64, NULL, NULL));
    assert_ok(ofishim_flush_window(bystander));
    assert_error(ofishim_flush_peer(self->context, next.peer), OFISHIM_ERR_DEVICE, "freed");
    rank_barrier(self);
    assert_true(device_has_pattern(successor, KIB, 5));
    assert_error(ofishim_region_release(region), OFISHIM_ERR_DEVICE, "was freed while peers");
    assert_int_equal(get_word(bystander, next.peer, 0), 7);
    assert_ok(ofishim_window_free(bystander));

    // No other rank joins this one, since CUDA leaves undefined what it has mapped.
    const ofishim_group alone = rank_subgroup(self, &self->rank, 1, 0);
    ofishim_window *window = NULL;
    assert_ok(ofishim_window_create(self->context, &alone, successor, KIB, NULL, &window));
    gpu_free(successor);
    assert_error(ofishim_put(window, 0, 0, &word, 8, NULL), OFISHIM_ERR_DEVICE, "was freed");
    assert_error(ofishim_window_barrier(window), OFISHIM_ERR_DEVICE, "was freed");
    assert_error(ofishim_window_free(window), OFISHIM_ERR_DEVICE, "was freed");
    exercise(self);
}

// True if all of it worked. Rank 0 is the one whose driver fails.
static bool use_device(struct rank *self, const unsigned char *source)
{
    ofishim_window *window = NULL;
    ofishim_status status =
        ofishim_window_allocate(self->context, NULL, 2 * MIB, &first_device, &window);
    if (status != OFISHIM_OK) {
        assert_error(status, OFISHIM_ERR_DEVICE, "on device 0");
        return false;
    }
    if (self->rank == 0) {
        static unsigned char found[2 * MIB];
        status = ofishim_accumulate(window, 1, 0, source, 2 * MIB, OFISHIM_INT64, NULL, NULL);
        if (status == OFISHIM_OK) status = ofishim_get(window, 1, 0, found, 2 * MIB, NULL);
        if (status == OFISHIM_OK) assert_true(has_pattern(found, 2 * MIB, 1));
        if (status != OFISHIM_OK) assert_error(status, OFISHIM_ERR_DEVICE, "on device");
    }
    rank_barrier(self);
    if (self->rank == 1) add_to_word(window, 1, 0, 1); // No stripe was left locked.
    assert_ok(ofishim_window_free(window));
    return status == OFISHIM_OK;
}

void each_failed_driver_call_is_an_error_without_a_leak(struct rank *self)
{
    if (skipped_without_fake()) return;
    unsigned char *source = gpu_allocate(1, 2 * MIB);
    static unsigned char pattern[2 * MIB];
    fill_pattern(pattern, sizeof pattern, 1);
    gpu_copy(source, pattern, sizeof pattern);
    const long objects = gpu_fake_count("objects");
    bool *done = self->shared;
    for (long call = 1; !*done; call++) {
        rank_open(self);
        if (self->rank == 0) gpu_fake_fail_call(call);
        const bool worked = use_device(self, source);
        if (self->rank == 0 && gpu_fake_count("failures") < call) {
            assert_true(worked && call > 15);
            *done = true;
        }
        rank_close(self);
        assert_int_equal(gpu_fake_count("objects"), objects);
        rank_barrier(self);
    }
}

// A real driver may still describe pointers then, and fail only the copy.
void a_faulting_kernel_loses_only_the_device(struct rank *self)
{
    unsigned char *memory = gpu_allocate(0, KIB);
    rank_open(self);
    ofishim_window *window = new_window(self, KIB);
    ofishim_region *region = NULL;
    assert_ok(ofishim_region_register(self->context, memory, KIB, NULL, &region));
    gpu_fault();
    const int next = next_rank(self);
    assert_error(ofishim_put(window, next, 0, memory, KIB, NULL), OFISHIM_ERR_DEVICE, "error 700");
    assert_error(ofishim_get(window, next, 0, memory, 8, NULL), OFISHIM_ERR_DEVICE, "error 700");
    assert_error(ofishim_send(self->context, next, 0, memory, 8), OFISHIM_ERR_DEVICE, "error 700");
    const ofishim_status released = ofishim_region_release(region);
    if (gpu_is_fake()) assert_error(released, OFISHIM_ERR_DEVICE, "error 700");
    assert_ok(ofishim_window_free(window));
    exercise(self);
}

void a_missing_driver_is_named(struct rank *self)
{
    if (dlopen("libcuda.so.1", RTLD_LAZY) != NULL) return rank_skip("this host has a CUDA driver");
    int count = 1;
    rank_open(self);
    assert_error(ofishim_device_count(&count), OFISHIM_ERR_UNSUPPORTED, "libcuda.so.1");
    assert_int_equal(count, 0);
    assert_error(try_allocate(self, 8, 0), OFISHIM_ERR_UNSUPPORTED,
                 "the CUDA driver cannot be loaded");
    exercise(self);
}

void a_missing_device_is_named(struct rank *self)
{
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    setenv("TEST_FAKE_CUDA_DEVICES", "0", 1);
    assert_non_null(dlopen(getenv("TEST_CUDA_DRIVER"), RTLD_LAZY));
    rank_open(self);
    assert_error(try_allocate(self, 8, 0), OFISHIM_ERR_UNSUPPORTED, "finds no device");
    exercise(self);
    rank_close(self);
    setenv("OFISHIM_DEVICE", "on", 1);
    const ofishim_options options = rank_options(self);
    assert_error(ofishim_open(&options, &self->context), OFISHIM_ERR_UNSUPPORTED,
                 "finds no device");
}

// As in a program whose first CUDA call follows ARMCI_Init. Each shortcut has been taken by then.
void a_driver_that_comes_late_is_noticed(struct rank *self)
{
    rank_open(self);
    ofishim_window *window = new_window(self, 64);
    const int next = next_rank(self);
    for (int64_t i = 0; i < 3; i++) put_word(window, next, 0, i);
    assert_null(dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD));
    int64_t *word = (int64_t *)gpu_allocate(0, 8);
    gpu_copy(word, &(int64_t){20}, 8);
    assert_ok(ofishim_put(window, next, 0, word, 8, NULL));
    assert_ok(ofishim_accumulate(window, next, 0, word, 8, OFISHIM_INT64, NULL, NULL));
    assert_ok(ofishim_fetch_add(window, next, 0, OFISHIM_INT64, 1, word, NULL));
    assert_int_equal(device_word(word), 40);
    assert_ok(ofishim_window_free(window));
}

// This starts CUDA. The fake's device memory faults if it is taken for the host's.
static void put_a_word_from_a_device(struct rank *self, ofishim_window *window)
{
    int64_t *word = (int64_t *)gpu_allocate(0, 8);
    gpu_copy(word, &(int64_t){20}, 8);
    assert_ok(ofishim_put(window, next_rank(self), 0, word, 8, NULL));
    assert_int_equal(get_word(window, next_rank(self), 0), 20);
    assert_ok(ofishim_window_free(window));
}

void a_driver_is_noticed_after_other_libraries_come_and_go(struct rank *self)
{
    static const char *const names[] = {"libnss_hesiod.so.2", "libBrokenLocale.so.1"};
    rank_open(self);
    ofishim_window *window = new_window(self, 8);
    for (size_t i = 0; i < 8; i++) { // More often than the watch has markers.
        const char *name = names[i % COUNT_OF(names)];
        void *library = dlopen(name, RTLD_NOW);
        assert_non_null(library);
        put_word(window, next_rank(self), 0, 1);
        assert_int_equal(dlclose(library), 0);
        assert_null(dlopen(name, RTLD_NOW | RTLD_NOLOAD)); // A plug-in must be free to load afresh.
    }
    put_a_word_from_a_device(self, window);
}

// As when an MPI has loaded the driver, and the program starts it only later.
void an_idle_driver_is_asked_about_no_buffer(struct rank *self)
{
    assert_non_null(dlopen(getenv("TEST_CUDA_DRIVER"), RTLD_LAZY));
    rank_open(self);
    exercise(self);
    ofishim_window *window = new_window(self, 8);
    for (int64_t i = 0; i < 3; i++) put_word(window, next_rank(self), 0, i);
    assert_int_equal(gpu_fake_count("pointer_queries"), 0);
    put_a_word_from_a_device(self, window);
    if (gpu_is_fake()) assert_int_not_equal(gpu_fake_count("pointer_queries"), 0);
}

void settings_can_rule_devices_out(struct rank *self)
{
    gpu_count();
    setenv("OFISHIM_DEVICE", " \"No\"\r", 1);
    rank_open(self);
    assert_error(try_allocate(self, 8, 0), OFISHIM_ERR_UNSUPPORTED, "turned off by OFISHIM_DEVICE");
    rank_close(self);
    setenv("OFISHIM_DEVICE", "0", 1);
    const ofishim_options options = rank_options(self);
    assert_error(ofishim_open(&options, &self->context), OFISHIM_ERR_SETTING,
                 "auto, on, staged, off");
    unsetenv("OFISHIM_DEVICE");
    use_fake("cxi");
    setenv("OFISHIM_ATOMICS", "native", 1);
    rank_open(self);
    assert_error(try_allocate(self, 8, 0), OFISHIM_ERR_UNSUPPORTED, "OFISHIM_ATOMICS=auto");
    ofishim_region *region = NULL;
    assert_error(ofishim_region_register(self->context, gpu_allocate_managed(8), 8, NULL, &region),
                 OFISHIM_ERR_UNSUPPORTED, "OFISHIM_ATOMICS=auto");
}
