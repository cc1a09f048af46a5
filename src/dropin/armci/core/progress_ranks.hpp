// The ranks that MPI-PR would keep for itself. A script that sets their number has sized the job
// without them, so they stay out of it, asleep.
#pragma once

#include <mpi.h>
#include <vector>

namespace ofishim::armci {

class ProgressRanks {
public:
    ProgressRanks() = default; // There are none.
    // Collective over `all`. If there are any, this keeps it, and puts the others in its place: a
    // null communicator on a progress rank.
    explicit ProgressRanks(MPI_Comm &all);

    // For a progress rank. Returns when the others have finalized ARMCI.
    void sleep();
    // For the others, when they do.
    void wake();

private:
    MPI_Comm all_ = MPI_COMM_NULL;
    std::vector<int> sleepers_; // Those whom this rank wakes.
};

// What MPI-PR does next with such a rank, unless the program chose ARMCI's communicator.
[[noreturn]] void end_progress_rank();

} // namespace ofishim::armci
