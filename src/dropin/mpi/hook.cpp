#include "dropin/mpi/hook.hpp"

#include "dropin/mpi/calls.hpp"
#include "dropin/mpi/progress.hpp"
#include "dropin/mpi/requests.hpp"

extern "C" {
#include "preload/loaded_file.h"
}

#include <atomic>

namespace ofishim::mpi {
namespace {

// The hook runs between the MPI's own messages, so it takes no lock, and the list only grows.
struct Served {
    std::atomic<ofishim_context *> context; // Null in a place that is free again.
    Served *next;
};
std::atomic<Served *> served = nullptr;
std::atomic<bool> finalizing = false;
std::atomic<bool> ended = false;

std::atomic<bool> has_had_turn = false;

int assist_contexts()
{
    if (!has_given_turn()) has_had_turn = true;
    int events = 0;
    for (const Served *one = served.load(std::memory_order_acquire); one != nullptr;
         one = one->next) {
        if (ofishim_context *context = one->context) events += ofishim_assist(context);
    }
    return events;
}

template <class Function> Function *function_of_mpi(const char *name)
{
    return reinterpret_cast<Function *>(find_in_mpi(name));
}

int turn_of_open_mpi()
{
    return ended.load(std::memory_order_relaxed) ? 0 : assist_contexts() + poll_requests();
}

// MPICH 4.3 and later. Its MPI_Finalize waits for each such function to say that it is done, and a
// library that is bound deeply calls that without us. So the function also ends once it is idle.
class MpichHook {
public:
    static bool start()
    {
        constexpr int null_stream = 0x3c000000;
        static auto *add = function_of_mpi<int(int (*)(void *), void *, int)>("PMPIX_Async_start");
        return add != nullptr && add(turn, nullptr, null_stream) == MPI_SUCCESS;
    }
    static void renew()
    {
        if (expired_.load(std::memory_order_relaxed) && !finalizing && expired_.exchange(false))
            start();
    }

private:
    static constexpr uint32_t most_idle_turns = 1 << 24; // A second or two.

    static int turn(void * /*unused*/)
    {
        if (finalizing.load(std::memory_order_relaxed)) return 1;
        idle_turns_ = assist_contexts() != 0 ? 0 : (idle_turns_ + 1) % (most_idle_turns + 1);
        if (idle_turns_ != most_idle_turns) return 0;
        expired_ = true;
        return 1;
    }

    static inline uint32_t idle_turns_ = 0; // MPICH runs one turn at a time.
    static inline std::atomic<bool> expired_ = false;
};

// Earlier MPICHs have no hook. One that is built on UCX calls this function of it in each turn.
class UcxHook {
public:
    static bool start()
    {
        loaded_file mpi{};
        size_t index = 0;
        void **slot =
            find_holder(reinterpret_cast<uintptr_t>(find_in_mpi("PMPI_Wait")), &mpi, &index)
                ? bound_slot(&mpi, "ucp_worker_progress")
                : nullptr;
        if (slot == nullptr) return false;
        theirs_ = reinterpret_cast<Progress *>(*slot);
        write_slot(&mpi, slot, reinterpret_cast<void *>(&turn));
        return true;
    }

private:
    using Progress = unsigned(void *worker);

    static unsigned turn(void *worker)
    {
        const unsigned events = theirs_(worker);
        if (events == 0 && !ended.load(std::memory_order_relaxed)) assist_contexts();
        return events;
    }

    static inline Progress *theirs_ = nullptr;
};

bool replace(ofishim_context *old, ofishim_context *with)
{
    for (Served *one = served; one != nullptr; one = one->next) {
        if (ofishim_context *expected = old; one->context.compare_exchange_strong(expected, with))
            return true;
    }
    return false;
}

Hook install()
{
    if (auto *add = function_of_mpi<int(int (*)())>("opal_progress_register"))
        return add(turn_of_open_mpi) == 0 ? Hook::completes : Hook::none;
    return MpichHook::start() || UcxHook::start() ? Hook::serves : Hook::none;
}

} // namespace

Hook progress_hook()
{
    static const Hook installed = install();
    return installed;
}

bool has_given_turn() noexcept
{
    return has_had_turn.load(std::memory_order_relaxed);
}

// An MPICH that is built on UCX may be running on libfabric.
bool gives_turns()
{
    if (progress_hook() == Hook::none) return false;
    constexpr int most_tries = 1000; // It gives none while it has other work.
    for (int tries = 0; !has_had_turn && tries < most_tries; ++tries) let_mpi_progress();
    return has_had_turn;
}

void serve_from_hook(ofishim_context *context)
{
    if (progress_hook() == Hook::none || replace(nullptr, context)) return;
    auto *added = new Served{context, nullptr};
    Served *first = served.load();
    do {
        added->next = first;
    } while (!served.compare_exchange_weak(first, added));
}

void stop_serving_from_hook(ofishim_context *context) noexcept
{
    replace(context, nullptr);
}

void renew_hook()
{
    MpichHook::renew();
}

void begin_ending_hook() noexcept
{
    finalizing = true;
}

// A session keeps the MPI's engine, and so the hook, running.
void end_hook() noexcept
{
    ended = true;
}

} // namespace ofishim::mpi
