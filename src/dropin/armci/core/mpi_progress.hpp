// MPI moves the program's own messages only while it is being called, and another rank may need one
// of them before it does what we wait for. So our waits call MPI, on any thread that may.
#pragma once

#include <ofishim/context.h>

#include <atomic>
#include <mpi.h>
#include <thread>

namespace ofishim::armci {

class MpiProgress {
public:
    // Marks a call that waits for other ranks' programs. Under MPI_THREAD_SERIALIZED such calls
    // count as calls to MPI, while transfers may overlap those.
    class Turn {
    public:
        explicit Turn(MpiProgress &progress) : owner_(progress.turn_owner_)
        {
            std::thread::id nobody;
            taken_ = progress.needs_turn_ &&
                     owner_.compare_exchange_strong(nobody, std::this_thread::get_id());
        }
        Turn(const Turn &) = delete;
        Turn &operator=(const Turn &) = delete;
        ~Turn()
        {
            if (taken_) owner_ = std::thread::id{};
        }

    private:
        std::atomic<std::thread::id> &owner_;
        bool taken_;
    };

    // `comm` is ours alone. `calls_are_serial` if no ARMCI call ever overlaps a call to MPI.
    void attach(ofishim_context *context, MPI_Comm comm, bool calls_are_serial);

private:
    static void probe(void *progress);
    [[nodiscard]] bool may_call_mpi() const;

    MPI_Comm comm_ = MPI_COMM_NULL;
    int thread_level_ = MPI_THREAD_SINGLE;
    bool needs_turn_ = false;
    std::atomic<std::thread::id> turn_owner_{};
};

} // namespace ofishim::armci
