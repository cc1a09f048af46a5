// What capturing a graph forbids. The graph itself stays empty.
#include "fake_cuda/state.hpp"

namespace fake_cuda {
namespace {

constexpr int capture_global = 0;

[[gnu::tls_model("initial-exec")]] thread_local int thread_mode = capture_global;

} // namespace

bool forbidden_by_capture()
{
    if (state().captures == 0 || thread_mode == capture_relaxed) return false;
    state().captures_spoilt = true;
    return true;
}

Result cuThreadExchangeStreamCaptureMode(int *mode)
{
    std::swap(*mode, thread_mode);
    return success;
}

Result cuStreamBeginCapture_v2(Stream /*stream*/, int mode)
{
    require(mode == capture_global, "the fake captures only in the global mode");
    return started([] {
        if (state().captures++ == 0) state().captures_spoilt = false;
        return success;
    });
}

Result cuStreamEndCapture(Stream /*stream*/, void **graph)
{
    require(thread_mode == capture_global, "a thread's mode of capture was not restored");
    *graph = nullptr;
    return started([] {
        --state().captures;
        return state().captures_spoilt ? capture_invalidated : success;
    });
}

Result cuGraphDestroy(void * /*graph*/)
{
    return success;
}

} // namespace fake_cuda
