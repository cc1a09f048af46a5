#include "gpu.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_DEVICES = 2 }; // Two show all that more would.

static void *driver;
static int count;
static void *primaries[MOST_DEVICES];

static void require(bool holds, const char *what)
{
    if (holds) return;
    (void)fprintf(stderr, "the test's own use of CUDA failed: %s\n", what);
    abort();
}

static void *find(const char *name)
{
    void *function = dlsym(driver, name);
    require(function != NULL, name);
    return function;
}

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define TRY(name, types, ...) (((int(*) types)find(name))(__VA_ARGS__) == 0)
#define CALL(name, types, ...) require(TRY(name, types, __VA_ARGS__), name)

static void load(void)
{
    driver = dlopen(getenv("TEST_CUDA_DRIVER"), RTLD_NOW | RTLD_GLOBAL);
    if (driver == NULL) require(false, dlerror());
    CALL("cuInit", (unsigned), 0);
    CALL("cuDeviceGetCount", (int *), &count);
    if (count > MOST_DEVICES) count = MOST_DEVICES;
    for (int device = 0; device < count; device++)
        CALL("cuDevicePrimaryCtxRetain", (void **, int), &primaries[device], device);
}

int gpu_count(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return count;
}

bool gpu_is_fake(void)
{
    return gpu_count() != 0 && dlsym(driver, "fake_cuda_count") != NULL;
}

long gpu_fake_count(const char *name)
{
    return gpu_is_fake() ? ((long (*)(const char *))find("fake_cuda_count"))(name) : 0;
}

void gpu_fake_fail_call(long number)
{
    ((void (*)(long))find("fake_cuda_fail_call"))(number);
}

static void push_context(int number)
{
    const int device = number % gpu_count();
    CALL("cuCtxPushCurrent_v2", (void *), primaries[device]);
}

void gpu_pop_context(void)
{
    void *context = NULL;
    CALL("cuCtxPopCurrent_v2", (void **), &context);
}

static unsigned char *allocate(size_t length)
{
    unsigned char *memory = NULL;
    CALL("cuMemAlloc_v2", (unsigned char **, size_t), &memory, length);
    return memory;
}

unsigned char *gpu_allocate(int number, size_t length)
{
    push_context(number);
    unsigned char *memory = allocate(length);
    gpu_pop_context();
    return memory;
}

unsigned char *gpu_allocate_managed(size_t length)
{
    enum { ATTACH_GLOBAL = 1 };
    unsigned char *memory = NULL;
    push_context(0);
    CALL("cuMemAllocManaged", (unsigned char **, size_t, unsigned), &memory, length, ATTACH_GLOBAL);
    gpu_pop_context();
    return memory;
}

void gpu_free(void *memory)
{
    push_context(0);
    CALL("cuMemFree_v2", (void *), memory);
    gpu_pop_context();
}

void gpu_copy(void *to, const void *from, size_t length)
{
    if (length == 0) return;
    push_context(0);
    CALL("cuMemcpy", (void *, const void *, size_t), to, from, length);
    CALL("cuStreamSynchronize", (void *), NULL);
    gpu_pop_context();
}

unsigned char *gpu_allocate_in_new_context(size_t length)
{
    void *context = NULL;
    gpu_count();
    CALL("cuCtxCreate_v2", (void **, unsigned, int), &context, 0, 0);
    return allocate(length);
}

void *gpu_current_context(void)
{
    void *context = NULL;
    gpu_count();
    CALL("cuCtxGetCurrent", (void **), &context);
    return context;
}

unsigned char *gpu_reserve(int number, size_t pieces)
{
    unsigned char *start = NULL;
    push_context(number);
    CALL("cuMemAddressReserve", (unsigned char **, size_t, size_t, void *, uint64_t), &start,
         pieces * GPU_PIECE, 0, NULL, 0);
    gpu_pop_context();
    return start;
}

void gpu_map_piece(int number, unsigned char *start)
{
    enum { PINNED = 1, ON_DEVICE = 1, READ_WRITE = 3 };
    const int device = number % gpu_count();
    const _Alignas(void *) int properties[8] = {PINNED, 0, ON_DEVICE,
                                                device};  // CUmemAllocationProp
    const int rights[] = {ON_DEVICE, device, READ_WRITE}; // CUmemAccessDesc
    uint64_t handle = 0;
    push_context(number);
    CALL("cuMemCreate", (uint64_t *, size_t, const void *, uint64_t), &handle, GPU_PIECE,
         properties, 0);
    CALL("cuMemMap", (void *, size_t, size_t, uint64_t, uint64_t), start, GPU_PIECE, 0, handle, 0);
    CALL("cuMemSetAccess", (void *, size_t, const void *, size_t), start, GPU_PIECE, rights, 1);
    CALL("cuMemRelease", (uint64_t), handle);
    gpu_pop_context();
}

void gpu_unmap_piece(unsigned char *start)
{
    CALL("cuMemUnmap", (void *, size_t), start, GPU_PIECE);
}

void gpu_free_reservation(unsigned char *start, size_t pieces)
{
    push_context(0);
    CALL("cuMemAddressFree", (void *, size_t), start, pieces * GPU_PIECE);
    gpu_pop_context();
}

void *gpu_begin_capture(void)
{
    enum { NON_BLOCKING = 1, GLOBAL_MODE = 0 };
    void *stream = NULL;
    push_context(0);
    CALL("cuStreamCreateWithPriority", (void **, unsigned, int), &stream, NON_BLOCKING, 0);
    CALL("cuStreamBeginCapture_v2", (void *, int), stream, GLOBAL_MODE);
    gpu_pop_context();
    return stream;
}

bool gpu_end_capture(void *capture)
{
    void *graph = NULL;
    push_context(0);
    const bool intact = TRY("cuStreamEndCapture", (void *, void **), capture, &graph);
    if (intact) CALL("cuGraphDestroy", (void *), graph);
    CALL("cuStreamDestroy_v2", (void *), capture);
    gpu_pop_context();
    return intact;
}

void gpu_fault(void)
{
    static const char ptx[] = ".version 6.0\n.target sm_50\n.address_size 64\n"
                              ".visible .entry fault() {\n.reg .u64 %null;\nmov.u64 %null, 0;\n"
                              "st.volatile.global.u64 [%null], %null;\nret;\n}\n";
    void *module = NULL;
    void *kernel = NULL;
    void *context = NULL;
    push_context(0);
    CALL("cuModuleLoadData", (void **, const void *), &module, ptx);
    CALL("cuModuleGetFunction", (void **, void *, const char *), &kernel, module, "fault");
    CALL("cuLaunchKernel",
         (void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *,
          void **, void **),
         kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL);
    require(!TRY("cuStreamSynchronize", (void *), NULL), "the kernel's fault");
    (void)TRY("cuCtxPopCurrent_v2", (void **), &context);
}
