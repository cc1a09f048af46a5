#include "gpu.h"

#include <dlfcn.h>
#include <pthread.h>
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
#define CALL(name, types, ...) require(((int(*) types)find(name))(__VA_ARGS__) == 0, name)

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
