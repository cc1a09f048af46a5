// ARMCI's fences and its waits without a handle.
#pragma once

#include "dropin/armci/core/failure.hpp"
#include "dropin/armci/core/holds.hpp"

#include <ofishim/sync.h>

namespace ofishim::armci {

inline void fence_peer(int proc, const char *call = __builtin_FUNCTION())
{
    serve_peers();
    check(ofishim_flush_peer(state.context, proc), call);
}

inline void fence_all(const char *call = __builtin_FUNCTION())
{
    serve_peers();
    check(ofishim_flush_all(state.context), call);
}

inline void wait_all(const char *call = __builtin_FUNCTION())
{
    serve_peers();
    check(ofishim_wait_all(state.context), call);
}

// On MPI-TS this waits only for the caller's buffers, and a fence would wait for a rank that holds.
inline void wait_peer(int proc, const char *call = __builtin_FUNCTION())
{
    if (state.holds == nullptr || state.holds->mode() == Holds::Mode::bounded)
        return fence_peer(proc, call);
    serve_peers();
    check(ofishim_flush_local(state.space, proc), call);
}

} // namespace ofishim::armci
