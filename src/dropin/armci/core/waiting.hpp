// Waiting for MPI without its spinning, and without ceasing to serve peers.
#pragma once

#include <ofishim/tagged.h>

#include <functional>
#include <mpi.h>
#include <span>

namespace ofishim::armci {

// MPI moves longer data only while it is being called, so that is waited for in MPI, without a
// pause.
constexpr size_t longest_in_background = 2048;

// Returns false if `is_over` is still false after `seconds`. Serves the peers of `context`, if any.
bool wait_until(ofishim_context *context, double seconds, const std::function<bool()> &is_over);

// `statuses` is filled once all are complete.
bool are_complete(std::span<MPI_Request> requests, MPI_Status *statuses = MPI_STATUSES_IGNORE);

// Returns false if the requests are still incomplete after `seconds`.
bool wait_at_most(double seconds, std::span<MPI_Request> requests,
                  MPI_Status *statuses = MPI_STATUSES_IGNORE);

void wait_for(MPI_Request &request, MPI_Status *status = MPI_STATUSES_IGNORE);

// MPI waits for ever for a rank that is stopped or cut off. For as long as this lives, the loss of
// one rank ends the job, even while the caller is blocked in MPI.
class PeerGuard {
public:
    // `doing` continues "while".
    PeerGuard(ofishim_context *context, int peer, const char *doing);
    PeerGuard(const PeerGuard &) = delete;
    PeerGuard &operator=(const PeerGuard &) = delete;
    ~PeerGuard();

private:
    static void on_end(void *guard, ofishim_status status, const ofishim_envelope *envelope);

    const char *doing_;
    ofishim_request *request_ = nullptr;
};

} // namespace ofishim::armci
