// What each RDMA provider is given and spared, as seen from inside the fake.
#include "support/choice.h"
#include "support/data.h"
#include "support/gpu.h"
#include "support/network.h"
#include "support/process.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static void providers_get_defaults_that_nobody_else_sees(struct rank *self)
{
    choose_provider_of_case(self);
    setenv("FI_OFI_RXM_MSG_RX_SIZE", "300", 1);
    setenv("OFISHIM_TIMEOUT", "77", 1);
    setenv("TEST_FAKE_OPTIONS", "1.20", 1);
    open_and_exchange(self, NULL);
    const bool verbs = strcmp(self->argument, "verbs") == 0;
    const char *const expected[][2] = {
        {"FI_MR_CACHE_MONITOR", "disabled"},      {"FI_UNIVERSE_SIZE", "16"},
        {"FI_TCP_MAX_RX_SIZE", "1024"},           {"FI_PSM3_CONN_TIMEOUT", "77"},
        {"FI_OFI_RXM_USE_SRX", verbs ? "1" : ""}, {"PSM3_DEVICES", verbs ? "" : "self,nic"}};
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        assert_string_equal(fake_variable(expected[i][0]), expected[i][1]);
        assert_null(getenv(expected[i][0]));
    }
    assert_string_equal(fake_variable("FI_OFI_RXM_MSG_RX_SIZE"), "300");
    assert_string_equal(getenv("FI_OFI_RXM_MSG_RX_SIZE"), "300");
}

static void rxm_accepts_promptly_where_there_is_no_rdma(struct rank *self)
{
    choose_provider_of_case(self);
    open_and_exchange(self, NULL);
    assert_string_equal(fake_variable("FI_OFI_RXM_CM_PROGRESS_INTERVAL"),
                        access("/dev/infiniband", F_OK) == 0 ? "" : "200");
}

static void a_libfabric_that_others_have_loaded_keeps_its_defaults(struct rank *self)
{
    choose_provider_of_case(self);
    assert_int_equal(fake_count("objects"), 0); // This loads it.
    open_and_exchange(self, NULL);
    assert_string_equal(fake_variable("FI_MR_CACHE_MONITOR"), "");
}

static void one_domain_serves_native_atomics_too(struct rank *self)
{
    choose_provider_of_case(self);
    setenv("OFISHIM_ATOMICS", "native", 1);
    open_and_exchange(self, NULL);
    assert_int_equal(fake_count("domains"), 1);
}

static void the_queue_can_be_slept_on(struct rank *self)
{
    choose_provider_of_case(self);
    open_and_exchange(self, NULL);
    assert_int_equal(fake_count("waitable_queues"), 1);
    assert_int_equal(fake_count("sized_queues"), strcmp(self->argument, "cxi") != 0);
}

static void the_heap_is_not_registered_twice(struct rank *self)
{
    choose_provider_of_case(self);
    open_and_exchange(self, NULL);
    ofishim_window *window = new_window(self, 2 * MIB);
    const long registrations = fake_count("registrations");
    const long writes = fake_count("writes");
    assert_ok(ofishim_put(window, next_rank(self), MIB, ofishim_window_base(window), MIB, NULL));
    assert_int_equal(fake_count("registrations"), registrations);
    assert_int_equal(fake_count("writes"), writes + 1);
    assert_ok(ofishim_window_free(window));
}

static void opx_keeps_its_memory_monitor(struct rank *self)
{
    if (unshare(CLONE_NEWNS) != 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0 ||
        mount("none", "/sys/class", "tmpfs", 0, NULL) != 0) {
        rank_skip("it needs a mount namespace");
        return;
    }
    assert_int_equal(mkdir("/sys/class/infiniband", 0700), 0);
    assert_int_equal(mkdir("/sys/class/infiniband/hfi1_0", 0700), 0);
    use_fake("opx,verbs");
    setenv("OFISHIM_PROVIDER", "opx,verbs", 1);
    setenv("TEST_FAKE_OPTIONS", "1.20", 1);
    assert_string_equal(open_and_exchange(self, NULL).provider, "opx");
    assert_string_equal(fake_variable("FI_UNIVERSE_SIZE"), "16");
}

static void a_monitor_that_the_user_disabled_is_named(struct rank *self)
{
    choose_provider_of_case(self);
    setenv("TEST_FAKE_OPTIONS", "1.20", 1);
    setenv("FI_MR_CACHE_MONITOR", "disabled", 1);
    assert_open_fails(self, OFISHIM_ERR_NO_PROVIDER, "FI_MR_CACHE_MONITOR=disabled");
}

static void a_target_with_many_regions_may_poll_late(struct rank *self)
{
    static int64_t words[100];
    choose_provider_of_case(self);
    setenv("OFISHIM_PROGRESS", "manual", 1);
    open_and_exchange(self, NULL);
    ofishim_window *window = NULL;
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        words[i] = 7;
        assert_ok(ofishim_window_create(self->context, NULL, &words[i], 8, NULL, &window));
    }
    assert_ok(ofishim_window_barrier(window));
    rank_barrier(self);
    for (int i = 0; self->rank == 1 && i < 300; i++) assert_int_equal(get_word(window, 0, 0), 7);
    rank_meet(self, NULL);
    rank_close(self);
}

static ofishim_window *open_with_a_device_window(struct rank *self, size_t length)
{
    choose_provider_of_case(self);
    setenv("TEST_FAKE_OPTIONS", "hmem,1.20,dmabuf", 1);
    assert_true(gpu_count() > 0); // So that the provider is asked for FI_HMEM.
    open_and_exchange(self, NULL);
    const ofishim_memory_options options = {sizeof options, OFISHIM_MEMORY_DEVICE, 0, 0};
    ofishim_window *window = NULL;
    assert_ok(ofishim_window_allocate(self->context, NULL, length, &options, &window));
    return window;
}

static void only_verbs_is_given_a_dmabuf(struct rank *self)
{
    ofishim_window *window = open_with_a_device_window(self, MIB);
    assert_int_equal(fake_count("dmabufs"), 0);
    assert_int_equal(fake_count("device_addresses"), 1);
    assert_ok(ofishim_window_free(window));
}

static void a_local_device_buffer_leaks_no_descriptor(struct rank *self)
{
    ofishim_window *window = open_with_a_device_window(self, MIB);
    unsigned char *source = gpu_allocate(0, 2 * MIB);
    const int descriptors = count_descriptors();
    for (size_t offset = 0; offset < 800; offset += 100)
        assert_ok(ofishim_put(window, next_rank(self), 0, source + offset, MIB, NULL));
    assert_ok(ofishim_window_barrier(window));
    assert_int_equal(count_descriptors(), descriptors);
    assert_int_equal(fake_count("dmabufs"), 1 + 8);
    assert_ok(ofishim_window_free(window));
    gpu_free(source);
}

static void efa_direct_is_found_beside_efa(struct rank *self)
{
    use_fake("efa-direct,efa");
    assert_string_equal(open_and_exchange(self, NULL).fabric, "efa");
    rank_close(self);
    setenv("OFISHIM_INTERFACE", "efa-direct", 1);
    assert_string_equal(open_and_exchange(self, NULL).fabric, "efa-direct");
}

int main(void)
{
    static const struct rank_case cases[] = {
        ON("cxi", a_target_with_many_regions_may_poll_late),
        ON("cxi", only_verbs_is_given_a_dmabuf),
        ON("psm3", only_verbs_is_given_a_dmabuf),
        ON("efa", only_verbs_is_given_a_dmabuf),
        ON("verbs", a_local_device_buffer_leaks_no_descriptor),
        CASE(opx_keeps_its_memory_monitor),
        ON("opx", a_monitor_that_the_user_disabled_is_named),
        ON("verbs", providers_get_defaults_that_nobody_else_sees),
        ON("psm3", providers_get_defaults_that_nobody_else_sees),
        ON("tcp", rxm_accepts_promptly_where_there_is_no_rdma),
        ON("verbs", a_libfabric_that_others_have_loaded_keeps_its_defaults),
        ON("cxi", one_domain_serves_native_atomics_too),
        ON("opx", one_domain_serves_native_atomics_too),
        ON("cxi", the_queue_can_be_slept_on),
        ON("efa", the_queue_can_be_slept_on),
        ON("verbs", the_heap_is_not_registered_twice),
        CASE(efa_direct_is_found_beside_efa)};
    const struct suite suite = {2, ONE_HOST, CASES(cases), .no_context = true, .fresh = true};
    return run_suites(&suite, 1);
}
