// Waiting for MPI without its spinning, and without ceasing to serve peers.
#pragma once

#include <mpi.h>
#include <span>

namespace ofishim::armci {

// MPI moves longer data only while it is being called, so that is waited for in MPI, without a
// pause.
constexpr size_t longest_in_background = 2048;

// Returns false if the requests are still incomplete after `seconds`.
bool wait_at_most(double seconds, std::span<MPI_Request> requests,
                  MPI_Status *statuses = MPI_STATUSES_IGNORE);

void wait_for(std::span<MPI_Request> requests);
void wait_for(MPI_Request &request, MPI_Status *status = MPI_STATUSES_IGNORE);

} // namespace ofishim::armci
