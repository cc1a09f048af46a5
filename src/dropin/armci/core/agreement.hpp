// The ranks that stop a job agree on which of them says why.
#pragma once

#include <mpi.h>

#include <string_view>

namespace ofishim::armci {

// MPI guarantees tags up to 32767.
constexpr int greeting_tag = 32766;
constexpr int refusal_tag = 32767;

struct Place {
    explicit Place(MPI_Comm comm)
    {
        MPI_Comm_rank(comm, &rank);
        MPI_Comm_size(comm, &size);
    }
    int rank = 0;
    int size = 1;
};

// Ends the job. Of the ranks that call this at about the same time, the lowest prints its message.
// Not collective.
[[noreturn]] void stop_job_once(MPI_Comm comm, const char *message);

// For a rank that leaves the message to another. MPI may still have its claims to deliver.
void wait_to_be_ended(MPI_Comm comm, double seconds);

// Returns on the lowest of the ranks that have just met this error, whatever numbers its text has
// on each. The others wait to be ended. Not collective.
void await_turn_to_report(std::string_view error);

// Gives ranks with other errors the time to report theirs.
void let_others_report();

} // namespace ofishim::armci
