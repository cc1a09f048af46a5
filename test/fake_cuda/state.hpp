// What all of the fake driver shares: the lock, contexts, counters and injected failures.
#pragma once

#include "base/mutex.hpp"
#include "loader/cuda.hpp"

#include <map>
#include <string>
#include <vector>

struct CUctx_st {
    int ordinal;
};

namespace fake_cuda {

using namespace ofishim::cuda;

constexpr Result invalid_value = 1;
constexpr Result invalid_device = 101;
constexpr Result invalid_context = 201;
constexpr Result peer_access_unsupported = 217;
constexpr Result not_found = 500;
constexpr Result illegal_address = 700;
constexpr Result not_supported = 801;
constexpr Result capture_unsupported = 900;
constexpr Result capture_invalidated = 901;
constexpr Result unknown_error = 999;

// Prints the rule and aborts, unless it holds.
void require(bool holds, const char *rule);
bool lacks(const char *feature);

struct State {
    ofishim::Mutex mutex;
    int device_count = 0; // 0 until cuInit succeeds.
    unsigned long long last_id = 0;
    long calls_until_failure = 0;
    Result lasting_error = success; // After a kernel's fault.
    int captures = 0;               // Of graphs, all in the global mode.
    bool captures_spoilt = false;
    std::map<std::string, long> counters;
};
State &state();

// The calling thread's stack of contexts.
std::vector<Context> &context_stack();

// For the calls that CUDA holds unsafe, under the lock. If true, it has spoilt the captures too.
bool forbidden_by_capture();

// Runs one call under the lock.
template <class Body> Result started(Body body)
{
    const ofishim::Lock lock(state().mutex);
    if (state().device_count == 0) return not_initialized;
    return state().lasting_error != success ? state().lasting_error : body();
}

// Likewise, and gives `body` the current context.
template <class Body> Result in_context(Body body)
{
    return started([&] {
        require(!context_stack().empty(), "a call needs a current context");
        return body(context_stack().back());
    });
}

// Likewise for a call that a test can make fail.
template <class Body> Result fallible(Body body)
{
    return in_context([&](Context context) {
        if (--state().calls_until_failure != 0) return body(context);
        ++state().counters["failures"];
        return unknown_error;
    });
}

} // namespace fake_cuda

#pragma GCC visibility push(default)
extern "C" {
// Declared from the library's own table, so that a definition that differs does not compile.
#define FAKE_DECLARE(member, symbol, ...) ofishim::cuda::Result symbol(__VA_ARGS__);
namespace fake_cuda {
OFISHIM_CUDA_CALLS(FAKE_DECLARE)
OFISHIM_CUDA_OPTIONAL_CALLS(FAKE_DECLARE)
// Only tests call these.
Result cuCtxCreate_v2(Context *context, unsigned flags, int device);
Result cuCtxGetCurrent(Context *context);
Result cuMemAllocManaged(Pointer *address, size_t length, unsigned flags);
Result cuMemcpy(Pointer to, Pointer from, size_t length);
Result cuMemAddressReserve(Pointer *address, size_t length, size_t alignment, Pointer hint,
                           unsigned long long flags);
Result cuMemAddressFree(Pointer address, size_t length);
Result cuMemCreate(unsigned long long *handle, size_t length, const void *properties,
                   unsigned long long flags);
Result cuMemRelease(unsigned long long handle);
Result cuMemMap(Pointer address, size_t length, size_t offset, unsigned long long handle,
                unsigned long long flags);
Result cuMemSetAccess(Pointer address, size_t length, const void *rights, size_t count);
Result cuMemUnmap(Pointer address, size_t length);
Result cuStreamBeginCapture_v2(Stream stream, int mode);
Result cuStreamEndCapture(Stream stream, void **graph);
Result cuGraphDestroy(void *graph);
} // namespace fake_cuda
}
#pragma GCC visibility pop
