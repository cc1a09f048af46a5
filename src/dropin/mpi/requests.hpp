// The requests of MPI_Rget and its kin. One whose operation is still under way is a generalized
// request, which is completed from inside the MPI's own waits and tests.
#pragma once

#include "dropin/mpi/calls.hpp"

#include <ofishim/rma.h>

#include <atomic>

namespace ofishim::mpi {

// An operation on a rank of a window.
struct Started {
    const char *call;
    MPI_Win window;
    int rank;
    ofishim_context *context;
    ofishim_ticket ticket;
};

// If the MPI has no way to poll a request of ours, this first waits for the operation.
void make_request(const Started &operation, MPI_Request *request);

inline std::atomic<bool> any_request_pending = false;
int poll_pending_requests() noexcept;

// Completes those whose operations are done, and gives how many.
inline int poll_requests() noexcept
{
    return any_request_pending.load(std::memory_order_relaxed) ? poll_pending_requests() : 0;
}

} // namespace ofishim::mpi
