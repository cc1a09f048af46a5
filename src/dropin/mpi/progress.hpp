// Keeps the program's MPI moving while we wait, since the rank that we wait for may depend on it.
#pragma once

#include <atomic>
#include <cstdint>

namespace ofishim::mpi {

// One turn of the MPI's engine. Only a thread that is inside one of the program's MPI calls may
// call it, which makes it legal at every thread level.
void let_mpi_progress(void *unused = nullptr);

// For the calls that programs poll with, each of which must let MPI's own messages move in the end.
inline void let_mpi_progress_sometimes()
{
    static std::atomic<uint8_t> calls; // Threads may lose each other's counts, which is harmless.
    const auto count = static_cast<uint8_t>(calls.load(std::memory_order_relaxed) + 1);
    calls.store(count, std::memory_order_relaxed);
    if (count == 0) let_mpi_progress();
}

} // namespace ofishim::mpi
