// The processes of `mpirun ofishim doctor`, joined by MPI. Every message goes to or from rank 0, so
// a broken link between two other hosts cannot stop the diagnosis.
#pragma once

#include "dropin/launch.hpp"
#include "tool/finding.hpp"

#include <chrono>
#include <cstring>
#include <type_traits>

struct mpi_calls;

namespace ofishim::tool {

// The processes cannot, or can no longer, work together.
struct JobFault : Fault {
    using Fault::Fault;
};

class Job {
public:
    using Clock = std::chrono::steady_clock;

    // Starts the MPI of `program`, or without one the MPI that fits the launcher. Throws JobFault.
    Job(const Launch &launch, const std::string &program, std::chrono::seconds timeout);

    [[nodiscard]] int rank() const { return rank_; }
    [[nodiscard]] int size() const { return size_; }

    void send(int rank, std::string_view bytes) const;
    // Sleeps until the message comes. Rank 0 throws JobFault if that takes too long.
    [[nodiscard]] std::string receive(int rank, Clock::time_point start = Clock::now()) const;
    // Whether a receive that began at `start` would be over by now.
    [[nodiscard]] bool is_over(int rank, Clock::time_point start) const;

    template <class Value> void send_value(int rank, const Value &value) const
    {
        static_assert(std::is_trivially_copyable_v<Value>);
        send(rank, {reinterpret_cast<const char *>(&value), sizeof value});
    }
    template <class Value> Value receive_value(int rank) const
    {
        return value_in<Value>(receive(rank));
    }
    template <class Value> static Value value_in(const std::string &bytes)
    {
        Value value;
        require_length(bytes, sizeof value);
        std::memcpy(&value, bytes.data(), sizeof value);
        return value;
    }
    static void require_length(const std::string &bytes, size_t length);

    // Collective.
    void finish() const;
    [[noreturn]] void abort(int status) const;

private:
    const mpi_calls *mpi_;
    std::chrono::seconds reply_timeout_;
    int rank_ = 0;
    int size_ = 1;
};

} // namespace ofishim::tool
