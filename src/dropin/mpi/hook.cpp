#include "dropin/mpi/hook.hpp"

#include "dropin/mpi/calls.hpp"
#include "dropin/mpi/requests.hpp"

#include <atomic>

namespace ofishim::mpi {
namespace {

// The hook runs between the MPI's own messages, so it takes no lock, and the list only grows.
struct Served {
    ofishim_context *context;
    const Served *next;
};
std::atomic<Served *> served = nullptr;
std::atomic<bool> finalizing = false;
std::atomic<bool> ended = false;

int assist_contexts()
{
    int events = 0;
    if (ended.load(std::memory_order_relaxed)) return 0;
    for (const Served *one = served.load(std::memory_order_acquire); one != nullptr;
         one = one->next)
        events += ofishim_assist(one->context);
    return events;
}

template <class Function> Function *function_of_mpi(const char *name)
{
    return reinterpret_cast<Function *>(find_in_mpi(name));
}

Hook install()
{
    if (auto *add = function_of_mpi<int(int (*)())>("opal_progress_register")) {
        const auto turn = [] { return assist_contexts() + poll_requests(); };
        return add(turn) == 0 ? Hook::completes : Hook::none;
    }
    // MPICH 4.3 and later. Its MPI_Finalize waits for each such function to say that it is done.
    constexpr int null_stream = 0x3c000000;
    if (auto *add = function_of_mpi<int(int (*)(void *), void *, int)>("PMPIX_Async_start")) {
        const auto turn = [](void * /*unused*/) {
            assist_contexts();
            return finalizing.load(std::memory_order_relaxed) ? 1 : 0;
        };
        return add(turn, nullptr, null_stream) == MPI_SUCCESS ? Hook::serves : Hook::none;
    }
    return Hook::none;
}

} // namespace

Hook progress_hook()
{
    static const Hook installed = install();
    return installed;
}

void serve_from_hook(ofishim_context *context)
{
    if (progress_hook() == Hook::none) return;
    auto *added = new Served{context, nullptr};
    Served *first = served.load();
    do {
        added->next = first;
    } while (!served.compare_exchange_weak(first, added));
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
