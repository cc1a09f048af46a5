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
constexpr Result not_supported = 801;
constexpr Result unknown_error = 999;

// Prints the rule and aborts, unless it holds.
void require(bool holds, const char *rule);
bool lacks(const char *feature);

struct State {
    ofishim::Mutex mutex;
    int device_count = 0; // 0 until cuInit succeeds.
    long calls_until_failure = 0;
    std::map<std::string, long> counters;
};
State &state();

// The calling thread's stack of contexts.
std::vector<Context> &context_stack();

// Runs one call under the lock.
template <class Body> Result started(Body body)
{
    const ofishim::Lock lock(state().mutex);
    return state().device_count == 0 ? not_initialized : body();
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
} // namespace fake_cuda
}
#pragma GCC visibility pop
