// Either every rank of a job runs on ofishim, or the job stops with one message.
#pragma once

#include <mpi.h>

#include <string_view>

namespace ofishim::armci {

// Returns `comm` once all its ranks have shown that they run on a drop-in of the same `abi`. It
// must be the first copy that ARMCI_Init makes of its communicator: ComEx and ARMCI-MPI begin with
// that call too, so it completes whoever takes part, and tells us that every rank has arrived.
MPI_Comm call_roll(MPI_Comm comm, int abi);

// Ends the job. Of the ranks that call this at about the same time, the lowest prints its message.
// Not collective.
[[noreturn]] void stop_job_once(MPI_Comm comm, const char *message);

// Returns on the lowest of the ranks that have just met this error, whatever numbers its text has
// on each. The others wait to be ended. Not collective.
void await_turn_to_report(std::string_view error);

// Gives ranks with other errors the time to report theirs.
void let_others_report();

} // namespace ofishim::armci
