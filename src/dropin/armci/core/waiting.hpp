// Waiting for MPI without its spinning, and without ceasing to serve peers.
#pragma once

#include <mpi.h>
#include <span>

namespace ofishim::armci {

// Returns false if the requests are still incomplete after `seconds`.
bool wait_at_most(double seconds, std::span<MPI_Request> requests,
                  MPI_Status *statuses = MPI_STATUSES_IGNORE);

void wait_for(std::span<MPI_Request> requests);
void wait_for(MPI_Request &request, MPI_Status *status = MPI_STATUSES_IGNORE);

} // namespace ofishim::armci
