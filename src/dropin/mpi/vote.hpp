// The largest of the ranks' numbers, found through MPI. Unlike MPI_Allreduce, it fails if one of
// our contexts loses a rank meanwhile.
#pragma once

#include "dropin/mpi/contexts.hpp"

#include <chrono>
#include <memory>

namespace ofishim::mpi {

class Vote {
public:
    using Clock = std::chrono::steady_clock;

    // Starts the collective call.
    Vote(MPI_Comm comm, std::vector<int32_t> numbers);
    Vote(const Vote &) = delete;
    Vote &operator=(const Vote &) = delete;
    ~Vote();

    // A rank that is only late causes no error.
    const std::vector<int32_t> &result();
    // Whether the result has come within that time, of which a pause of this process is no part.
    bool ends_within(Clock::duration limit);

private:
    MPI_Comm comm_;
    std::unique_ptr<std::vector<int32_t>> numbers_;
    MPI_Request request_ = MPI_REQUEST_NULL;
};

} // namespace ofishim::mpi
