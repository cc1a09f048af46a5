/* The fake moves data, is as awkward as it claims, and rejects each kind of broken rule. */
#include "fake/fake.h"
#include "fake/rig.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static void send_bytes(struct rig *rig, size_t length, void *descriptor, void *context)
{
    (void)fi_send(rig->ep, rig->local, length, descriptor, rig->self, context);
}

static void add_doubles(struct rig *rig, size_t count, size_t offset)
{
    EXPECT(fi_fetch_atomic(rig->ep, rig->local, count, rig->descriptor, rig->local + 64,
                           rig->descriptor, rig->self, rig->address + offset, rig->key, FI_DOUBLE,
                           FI_SUM, rig->contexts) == 0);
    EXPECT(rig_wait(rig, NULL) == 0);
}

static void moves_data(struct rig *rig)
{
    char *const inbox = rig->local + 4096;
    memcpy(rig->local, "written", 8);
    EXPECT(rig_write(rig, 8, 0, rig->contexts) == 0 && rig_wait(rig, NULL) == 0);
    while (strcmp(inbox, "written") != 0) {
        EXPECT(fi_read(rig->ep, inbox, 8, rig->descriptor, rig->self, rig->address, rig->key,
                       rig->contexts) == 0);
        EXPECT(rig_wait(rig, NULL) == 0);
    }
    EXPECT(fi_inject(rig->ep, "sent", 5, rig->self) == 0);
    EXPECT(fi_recv(rig->ep, inbox, 8, rig->descriptor, FI_ADDR_UNSPEC, rig->contexts) == 0);
    EXPECT(rig_wait(rig, NULL) == 0 && strcmp(inbox, "sent") == 0);
    if ((rig->info->caps & FI_ATOMIC) != 0) {
        *(double *)rig->local = 1.5;
        add_doubles(rig, 1, 8);
        add_doubles(rig, 1, 8);
        EXPECT(((double *)rig->target)[1] == 3 && ((double *)rig->local)[8] == 1.5);
    }
    rig_close(rig);
    EXPECT(fake_fabric_count("objects") == 0 && fake_fabric_count("writes") == 1);
}

/* Tried often, since a busy machine can keep us from looking in time. */
static bool ever_lands_late(struct rig *rig, uint64_t flags)
{
    for (char round = 1; round < 50; ++round) {
        rig->local[0] = round;
        EXPECT(rig_write(rig, 1, flags, rig->contexts) == 0 && rig_wait(rig, NULL) == 0);
        if (rig->target[0] != round) return true;
    }
    return false;
}

static void lands_late_unless_delivery_is_asked(struct rig *rig)
{
    EXPECT(!ever_lands_late(rig, FI_DELIVERY_COMPLETE));
    EXPECT(ever_lands_late(rig, FI_TRANSMIT_COMPLETE));
}

static void lands_late_despite_delivery(struct rig *rig)
{
    EXPECT(ever_lands_late(rig, FI_DELIVERY_COMPLETE));
}

static void fills_its_queue_and_reorders(struct rig *rig)
{
    for (size_t i = 0; i < 16; ++i) EXPECT(rig_write(rig, 1, 0, &rig->contexts[i]) == 0);
    EXPECT(rig_write(rig, 1, 0, &rig->contexts[16]) == -FI_EAGAIN);
    bool in_order = true;
    for (size_t i = 0; i < 16; ++i) {
        void *context = NULL;
        EXPECT(rig_wait(rig, &context) == 0);
        in_order = in_order && context == &rig->contexts[i];
    }
    EXPECT(!in_order);
}

static void refuses_a_range_past_the_end(struct rig *rig)
{
    rig->address += RIG_BYTES - 4;
    EXPECT(rig_write(rig, 8, 0, rig->contexts) == 0 && rig_wait(rig, NULL) == FI_EACCES);
}

static void refuses_an_offset_for_an_address(struct rig *rig)
{
    rig->address = 0;
    EXPECT(rig_write(rig, 8, 0, rig->contexts) == 0 && rig_wait(rig, NULL) == FI_EACCES);
}

static void refuses_a_foreign_key_and_all_that_follows(struct rig *rig)
{
    const uint64_t key = rig->key;
    rig->key = 2; /* The key that we asked for, where the provider chooses. */
    EXPECT(rig_write(rig, 8, 0, rig->contexts) == 0 && rig_wait(rig, NULL) == FI_EACCES);
    rig->key = key;
    EXPECT(rig_write(rig, 8, 0, rig->contexts) == 0 && rig_wait(rig, NULL) == FI_ECANCELED);
}

static void completes_without_polling(struct rig *rig)
{
    struct pollfd bell = {.events = POLLIN};
    struct fid *queue = &rig->cq->fid;
    EXPECT(fi_control(queue, FI_GETWAIT, &bell.fd) == 0 && fi_trywait(rig->fabric, &queue, 1) == 0);
    EXPECT(rig_write(rig, 1, FI_DELIVERY_COMPLETE, rig->contexts) == 0);
    EXPECT(poll(&bell, 1, -1) == 1 && fi_trywait(rig->fabric, &queue, 1) == -FI_EAGAIN);
}

static void fails_the_chosen_call(struct rig *rig)
{
    (void)rig;
    setenv("TEST_FAKE_FAIL_CALL", "2", 1); /* Its fi_getinfo. */
    EXPECT(rig_offer(FI_MSG, FI_EP_RDM) == NULL && fake_fabric_count("failures") == 1);
    EXPECT(rig_offer(FI_MSG, FI_EP_RDM) != NULL);
}

static void has_no_endpoint_with_both(struct rig *rig)
{
    EXPECT((rig->info->caps & FI_ATOMIC) == 0 && rig_offer(FI_ATOMIC, FI_EP_RDM) != NULL);
}

static void no_descriptor(struct rig *rig)
{
    send_bytes(rig, 8, NULL, rig->contexts);
}

static void descriptor_of_other_memory(struct rig *rig)
{
    send_bytes(rig, 8, fi_mr_desc(rig->target_region), rig->contexts);
}

static void descriptor_without_access(struct rig *rig)
{
    send_bytes(rig, 8, fi_mr_desc(rig_register(rig, rig->local, 8, FI_RECV)), rig->contexts);
}

static void descriptor_of_closed_region(struct rig *rig)
{
    fi_close(&rig->local_region->fid);
    send_bytes(rig, 8, rig->descriptor, rig->contexts);
}

static void region_closed_in_use(struct rig *rig)
{
    send_bytes(rig, 8, rig->descriptor, rig->contexts);
    fi_close(&rig->local_region->fid);
}

static struct fid_mr *unbound_region(struct rig *rig, uint64_t key)
{
    struct fid_mr *region = NULL;
    EXPECT(fi_mr_reg(rig->domain, rig->local, 8, RIG_ACCESS, 0, key, 0, &region, NULL) == 0);
    return region;
}

static void region_enabled_unbound(struct rig *rig)
{
    fi_mr_enable(unbound_region(rig, 9));
}

static void key_read_before_enabling(struct rig *rig)
{
    rig->key = fi_mr_key(unbound_region(rig, 9));
    rig_write(rig, 8, 0, rig->contexts);
}

static void key_too_long(struct rig *rig)
{
    unbound_region(rig, UINT64_C(1) << (8 * rig->info->domain_attr->mr_key_size));
}

static void raw_key_not_mapped(struct rig *rig)
{
    rig->key ^= 1;
    rig_write(rig, 8, 0, rig->contexts);
}

static void no_context(struct rig *rig)
{
    rig_write(rig, 8, 0, NULL);
}

static void context_posted_twice(struct rig *rig)
{
    rig_write(rig, 8, 0, rig->contexts);
    rig_write(rig, 8, 0, rig->contexts);
}

static void context_too_small(struct rig *rig)
{
    rig_write(rig, 8, 0, rig->contexts);
    rig->contexts[0].internal[4] = NULL;
    rig_wait(rig, NULL);
}

static void buffer_reused_early(struct rig *rig)
{
    rig_write(rig, 8, 0, rig->contexts);
    ++rig->local[7];
    rig_wait(rig, NULL);
}

static void inject_too_long(struct rig *rig)
{
    fi_inject(rig->ep, rig->local, rig->info->tx_attr->inject_size + 1, rig->self);
}

static void message_too_long(struct rig *rig)
{
    send_bytes(rig, 9000, rig->descriptor, rig->contexts);
}

static void write_too_long(struct rig *rig)
{
    rig_write(rig, rig->info->ep_attr->max_msg_size + 1, 0, rig->contexts);
}

static void too_many_pieces(struct rig *rig)
{
    const struct iovec pieces[] = {{rig->local, 1}, {rig->local, 1}};
    fi_sendv(rig->ep, pieces, NULL, 2, rig->self, rig->contexts);
}

static void wide_tag(struct rig *rig)
{
    fi_tinject(rig->ep, "", 1, rig->self, UINT64_C(1) << 48);
}

static void unknown_peer(struct rig *rig)
{
    fi_inject(rig->ep, "", 1, 0);
}

static void two_element_atomic(struct rig *rig)
{
    add_doubles(rig, 2, 0);
}

static void unaligned_atomic(struct rig *rig)
{
    add_doubles(rig, 1, 4);
}

static void atomic_query(struct rig *rig)
{
    struct fi_atomic_attr attributes;
    fi_query_atomic(rig->domain, FI_INT64, FI_SUM, &attributes, 0);
}

/* From another process, as a neighbour would through the shared heap. */
static void cpu_and_provider_atomics(struct rig *rig)
{
    const pid_t parent = getpid();
    if (fork() == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        for (; getppid() == parent; usleep(10))
            __atomic_add_fetch((uint64_t *)rig->target, 1, __ATOMIC_SEQ_CST);
        _exit(0);
    }
    for (;;) add_doubles(rig, 1, 0);
}

static void hole_punched(struct rig *rig)
{
    EXPECT(fallocate(rig->target_file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, 4096) == 0);
    rig_write(rig, 8, FI_DELIVERY_COMPLETE, rig->contexts);
    rig_wait(rig, NULL);
}

static void buffer_remapped(struct rig *rig)
{
    EXPECT(mmap(rig->local, RIG_BYTES, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == rig->local);
    rig_write(rig, 8, 0, rig->contexts);
}

static void buffer_unmapped(struct rig *rig)
{
    munmap(rig->local, RIG_BYTES);
    fi_close(&rig->local_region->fid);
}

static void wait_without_descriptor(struct rig *rig)
{
    struct fid *queue = &rig->cq->fid;
    fi_trywait(rig->fabric, &queue, 1);
}

static void dirty_error_entry(struct rig *rig)
{
    struct fi_cq_err_entry entry = {.err_data_size = 8};
    fi_cq_readerr(rig->cq, &entry, 0);
}

static void *poll_for_ever(void *rig)
{
    for (;;) fi_cq_read(((struct rig *)rig)->cq, NULL, 0);
    return NULL;
}

static void two_threads(struct rig *rig)
{
    pthread_t other;
    pthread_create(&other, NULL, poll_for_ever, rig);
    poll_for_ever(rig);
}

static void endpoint_closed_first(struct rig *rig)
{
    fi_close(&rig->ep->fid);
}

static void queue_closed_first(struct rig *rig)
{
    fi_close(&rig->cq->fid);
}

struct trial {
    const char *name;
    void (*body)(struct rig *rig);
    const char *provider;
    const char *options;
    const char *rule; /* Words of the report; null where none is broken. */
};

#define TRIAL(body, provider, options, rule)                                                       \
    {                                                                                              \
#body " on " provider, body, provider, options, rule                                       \
    }
#define WORKS(body, provider) TRIAL(body, provider, "", NULL)
#define BREAKS(body, provider, rule) TRIAL(body, provider, "", rule)

static struct trial trials[] = {
    WORKS(moves_data, "cxi"),
    WORKS(moves_data, "efa"),
    WORKS(moves_data, "efa-direct"),
    WORKS(moves_data, "verbs"),
    WORKS(moves_data, "opx"),
    WORKS(moves_data, "psm3"),
    WORKS(moves_data, "ucx"),
    WORKS(moves_data, "tcp"),
    WORKS(lands_late_unless_delivery_is_asked, "psm3"),
    WORKS(lands_late_despite_delivery, "ucx"),
    WORKS(refuses_a_range_past_the_end, "verbs"),
    WORKS(refuses_an_offset_for_an_address, "verbs"),
    WORKS(refuses_a_foreign_key_and_all_that_follows, "verbs"),
    WORKS(completes_without_polling, "cxi"),
    WORKS(fails_the_chosen_call, "cxi"),
    TRIAL(fills_its_queue_and_reorders, "efa", "shallow", NULL),
    TRIAL(has_no_endpoint_with_both, "cxi", "split-atomics", NULL),
    BREAKS(no_descriptor, "efa", "no descriptor under FI_MR_LOCAL"),
    BREAKS(descriptor_of_other_memory, "verbs", "outside its descriptor's region"),
    BREAKS(descriptor_without_access, "verbs", "lacks the local access"),
    BREAKS(descriptor_of_closed_region, "verbs", "no open region"),
    BREAKS(region_closed_in_use, "verbs", "still used it"),
    BREAKS(region_enabled_unbound, "cxi", "enabled before it was bound"),
    BREAKS(key_read_before_enabling, "cxi", "has none to give"),
    BREAKS(key_too_long, "opx", "longer than mr_key_size"),
    TRIAL(key_too_long, "cxi", "no-optional-modes", "longer than mr_key_size"),
    BREAKS(raw_key_not_mapped, "ucx", "fi_mr_map_raw"),
    BREAKS(no_context, "psm3", "no context"),
    BREAKS(context_posted_twice, "psm3", "posted again"),
    BREAKS(context_too_small, "opx", "context was changed"),
    BREAKS(buffer_reused_early, "tcp", "buffer was changed"),
    BREAKS(inject_too_long, "opx", "more than inject_size"),
    BREAKS(message_too_long, "efa-direct", "more than one transfer"),
    BREAKS(write_too_long, "cxi", "more than one transfer"),
    BREAKS(too_many_pieces, "cxi", "more than iov_limit"),
    BREAKS(wide_tag, "cxi", "wider than mem_tag_format"),
    BREAKS(wide_tag, "efa-direct", "was not given"),
    BREAKS(unknown_peer, "efa", "not in the address vector"),
    BREAKS(two_element_atomic, "cxi", "more than 1 elements"),
    BREAKS(two_element_atomic, "ucx", "was not given"),
    BREAKS(unaligned_atomic, "cxi", "not aligned"),
    BREAKS(atomic_query, "opx", "no fi_query_atomic"),
    BREAKS(cpu_and_provider_atomics, "psm3", "by provider atomics and by something else"),
    BREAKS(hole_punched, "cxi", "given back under its registration"),
    BREAKS(buffer_remapped, "verbs", "under its registration"),
    BREAKS(buffer_unmapped, "efa", "unmapped under its registration"),
    BREAKS(wait_without_descriptor, "opx", "without a wait object"),
    BREAKS(dirty_error_entry, "tcp", "not zeroed"),
    BREAKS(two_threads, "tcp", "FI_THREAD_DOMAIN"),
    BREAKS(endpoint_closed_first, "cxi", "endpoint was closed before its region"),
    BREAKS(queue_closed_first, "tcp", "queue was closed before its endpoint"),
};

static _Noreturn void run_in_child(const struct trial *trial)
{
    signal(SIGABRT, SIG_DFL);
    signal(SIGSEGV, SIG_DFL);
    prctl(PR_SET_DUMPABLE, 0);
    alarm(60);
    unsetenv("FI_PROVIDER");
    setenv("TEST_FAKE_PROVIDERS", trial->provider, 1);
    setenv("TEST_FAKE_OPTIONS", trial->options, 1);
    struct rig rig;
    rig_open(&rig);
    trial->body(&rig);
    _exit(0);
}

static void run_trial(void **state)
{
    const struct trial *trial = *state;
    const int output = memfd_create("output", MFD_CLOEXEC);
    const pid_t child = fork();
    if (child == 0) {
        dup2(output, STDERR_FILENO);
        run_in_child(trial);
    }
    int status = 0;
    char report[4096] = "";
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(pread(output, report, sizeof report - 1, 0) >= 0);
    close(output);
    if (trial->rule == NULL) {
        assert_string_equal(report, "");
        assert_int_equal(status, 0);
    } else {
        if (strstr(report, trial->rule) == NULL) fail_msg("the report was '%s'", report);
        assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
    }
}

int main(void)
{
    struct CMUnitTest tests[sizeof trials / sizeof *trials];
    for (size_t i = 0; i < sizeof trials / sizeof *trials; ++i)
        tests[i] = (struct CMUnitTest){trials[i].name, run_trial, NULL, NULL, &trials[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
