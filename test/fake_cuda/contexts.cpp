// Starting the driver, its devices and their contexts.
#include "fake_cuda/fake_cuda.h"
#include "fake_cuda/memory.hpp"

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>

namespace fake_cuda {
namespace {

struct Primary {
    CUctx_st context;
    int users = 0;
};
std::map<int, Primary> primaries;
std::deque<CUctx_st> created_contexts;

template <class Body> Result on_device(int device, Body body)
{
    return started([&] {
        if (device < 0 || device >= state().device_count) return invalid_device;
        body();
        return success;
    });
}

} // namespace

void require(bool holds, const char *rule)
{
    if (holds) return;
    (void)std::fprintf(stderr, "fake CUDA: broken rule: %s\n", rule);
    std::abort();
}

bool lacks(const char *feature)
{
    const char *list = std::getenv("TEST_FAKE_CUDA_LACKS");
    return list != nullptr && std::strstr(list, feature) != nullptr;
}

State &state()
{
    static State shared;
    return shared;
}

std::vector<Context> &context_stack()
{
    // LeakSanitizer can crash on thread-local storage that is allocated on first use.
    [[gnu::tls_model("initial-exec")]] thread_local std::vector<Context> stack;
    return stack;
}

Result cuInit(unsigned flags)
{
    require(flags == 0, "cuInit takes no flags");
    const ofishim::Lock lock(state().mutex);
    const char *count = std::getenv("TEST_FAKE_CUDA_DEVICES");
    if (state().device_count == 0) state().device_count = count != nullptr ? std::atoi(count) : 2;
    return state().device_count == 0 ? no_device : success;
}

Result cuGetErrorString(Result result, const char **text)
{
    *text = result == out_of_memory ? "out of memory" : "an error of the fake driver";
    return success;
}

Result cuDeviceGetCount(int *count)
{
    return on_device(0, [&] { *count = state().device_count; });
}

Result cuDeviceGet(int *device, int ordinal)
{
    return on_device(ordinal, [&] { *device = ordinal; });
}

Result cuDeviceGetName(char *name, int length, int device)
{
    return on_device(device,
                     [&] { (void)std::snprintf(name, static_cast<size_t>(length), "Fake GPU"); });
}

Result cuDeviceTotalMem_v2(size_t *bytes, int device)
{
    return on_device(device, [&] { *bytes = device_bytes; });
}

Result cuDevicePrimaryCtxRetain(Context *context, int device)
{
    return on_device(device, [&] {
        Primary &primary = primaries.try_emplace(device, Primary{{device}}).first->second;
        ++primary.users;
        ++state().counters["objects"];
        *context = &primary.context;
    });
}

Result cuDevicePrimaryCtxRelease_v2(int device)
{
    return on_device(device, [&] {
        require(--primaries[device].users >= 0, "a primary context was released too often");
        --state().counters["objects"];
    });
}

Result cuCtxCreate_v2(Context *context, unsigned /*flags*/, int device)
{
    return on_device(device, [&] {
        *context = &created_contexts.emplace_back(CUctx_st{device});
        context_stack().push_back(*context);
    });
}

Result cuCtxPushCurrent_v2(Context context)
{
    return on_device(context->ordinal, [&] {
        const auto primary = primaries.find(context->ordinal);
        require(primary == primaries.end() || &primary->second.context != context ||
                    primary->second.users > 0,
                "a primary context was used after its last release");
        context_stack().push_back(context);
    });
}

Result cuCtxPopCurrent_v2(Context *context)
{
    return in_context([&](Context current) {
        *context = current;
        context_stack().pop_back();
        return success;
    });
}

Result cuCtxGetCurrent(Context *context)
{
    return on_device(
        0, [&] { *context = context_stack().empty() ? nullptr : context_stack().back(); });
}

} // namespace fake_cuda

long fake_cuda_count(const char *name)
{
    const ofishim::Lock lock(fake_cuda::state().mutex);
    return fake_cuda::state().counters[name];
}

void fake_cuda_fail_call(long number)
{
    const ofishim::Lock lock(fake_cuda::state().mutex);
    fake_cuda::state().calls_until_failure = number;
}
