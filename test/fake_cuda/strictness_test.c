/* The two fakes reject each wrong use of device memory. */
#include "fake/rig.h"
#include "support/gpu.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

int cuDevicePrimaryCtxRetain(void **context, int device);
int cuCtxPushCurrent_v2(void *context);
int cuStreamCreateWithPriority(void **stream, unsigned flags, int priority);
int cuMemcpyAsync(void *to, const void *from, size_t length, void *stream);
int cuStreamSynchronize(void *stream);
int cuMemAlloc_v2(unsigned char **memory, size_t length);

static void *stream_on(int device)
{
    void *context = NULL;
    void *stream = NULL;
    EXPECT(cuDevicePrimaryCtxRetain(&context, device) == 0 && cuCtxPushCurrent_v2(context) == 0);
    EXPECT(cuStreamCreateWithPriority(&stream, 1, 0) == 0);
    return stream;
}

static void copies_land_late(unsigned char *memory)
{
    void *stream = stream_on(0);
    int late = 0;
    for (unsigned char value = 1; value <= 40; value++) {
        unsigned char found = 0;
        gpu_copy(memory, &value, 1);
        EXPECT(cuMemcpyAsync(&found, memory, 1, stream) == 0);
        late += found != value;
        EXPECT(cuStreamSynchronize(stream) == 0 && found == value);
    }
    EXPECT(late >= 20);
}

static void touched_by_the_cpu(unsigned char *memory)
{
    *(volatile unsigned char *)memory = 1;
}

static void copy_past_the_end(unsigned char *memory)
{
    gpu_copy(memory + 57, "12345678", 8);
}

static void copy_onto_itself(unsigned char *memory)
{
    gpu_copy(memory, memory + 1, 8);
}

static void stream_of_another_context(unsigned char *memory)
{
    void *stream = stream_on(0);
    stream_on(1);
    cuMemcpyAsync(memory, "1", 1, stream);
}

static void registered_as_host_memory(unsigned char *memory)
{
    struct rig rig;
    rig_open(&rig);
    rig_register(&rig, memory, 8, RIG_ACCESS);
}

static void copy_across_a_gap(unsigned char *memory)
{
    unsigned char *reserved = gpu_reserve(0, 2);
    gpu_map_piece(0, reserved);
    gpu_copy(reserved + GPU_PIECE - 4, memory, 8);
}

static void allocation_spoils_a_capture(unsigned char *memory)
{
    void *capture = gpu_begin_capture();
    stream_on(0);
    EXPECT(cuMemAlloc_v2(&memory, 8) == 900 && !gpu_end_capture(capture));
}

static void a_fault_lasts(unsigned char *memory)
{
    void *stream = stream_on(0);
    gpu_fault();
    EXPECT(cuMemcpyAsync(memory, "1", 1, stream) == 700 && cuMemAlloc_v2(&memory, 8) == 700);
}

static void managed_memory_registered(unsigned char *memory)
{
    gpu_free(memory);
    registered_as_host_memory(gpu_allocate_managed(64));
}

static void registered_without_hmem(unsigned char *memory)
{
    struct rig rig;
    struct fid_mr *region = NULL;
    const struct iovec piece = {memory, 8};
    const struct fi_mr_attr attributes = {
        .mr_iov = &piece, .iov_count = 1, .access = RIG_ACCESS, .iface = FI_HMEM_CUDA};
    rig_open(&rig);
    fi_mr_regattr(rig.domain, &attributes, 0, &region);
}

static void sent_without_a_descriptor(unsigned char *memory)
{
    struct rig rig;
    rig_open(&rig);
    fi_send(rig.ep, memory, 8, NULL, rig.self, rig.contexts);
}

static void injected(unsigned char *memory)
{
    struct rig rig;
    rig_open(&rig);
    fi_inject(rig.ep, memory, 8, rig.self);
}

struct misuse {
    void (*commit)(unsigned char *memory);
    int signal; /* That ends it; 0 for none. */
    const char *report;
};

static void ends_as_expected(void **state)
{
    const struct misuse *misuse = *state;
    int errors[2];
    assert_int_equal(pipe(errors), 0);
    const pid_t child = fork();
    if (child == 0) {
        dup2(errors[1], STDERR_FILENO);
        signal(SIGSEGV, SIG_DFL);
        prctl(PR_SET_DUMPABLE, 0);
        misuse->commit(gpu_allocate(0, 64));
        _exit(0);
    }
    close(errors[1]);
    int status = 0;
    char report[1024] = "";
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(read(errors[0], report, sizeof report - 1) >= 0);
    close(errors[0]);
    if (strstr(report, misuse->report) == NULL) fail_msg("the report was '%s'", report);
    assert_int_equal(WIFSIGNALED(status) ? WTERMSIG(status) : -status, misuse->signal);
}

/* clang-format off */
#define ENDS(body, signal, report) {#body, ends_as_expected, NULL, NULL, &(struct misuse){body, signal, report}}
/* clang-format on */

int main(void)
{
    const struct CMUnitTest tests[] = {
        ENDS(copies_land_late, 0, ""),
        ENDS(touched_by_the_cpu, SIGSEGV, ""),
        ENDS(copy_past_the_end, SIGABRT, "past the end"),
        ENDS(copy_onto_itself, SIGABRT, "overlaps itself"),
        ENDS(stream_of_another_context, SIGABRT, "from another context"),
        ENDS(registered_as_host_memory, SIGABRT, "wrong kind of memory"),
        ENDS(copy_across_a_gap, SIGABRT, "gap in a reservation"),
        ENDS(allocation_spoils_a_capture, 0, ""),
        ENDS(a_fault_lasts, 0, ""),
        ENDS(managed_memory_registered, SIGABRT, "wrong kind of memory"),
        ENDS(registered_without_hmem, SIGABRT, "without FI_HMEM"),
        ENDS(sent_without_a_descriptor, SIGABRT, "on a device has no descriptor"),
        ENDS(injected, SIGABRT, "was injected"),
    };
    setenv("TEST_CUDA_DRIVER", "libcuda.so.1", 1); /* The one that is linked in. */
    setenv("TEST_FAKE_PROVIDERS", "cxi", 1);
    unsetenv("FI_PROVIDER");
    return cmocka_run_group_tests(tests, NULL, NULL);
}
