#include "dropin/armci/core/notifier.hpp"

#include "dropin/armci/core/failure.hpp"
#include "dropin/armci/core/state.hpp"

#include <ofishim/rma.h>

namespace ofishim::armci {
namespace {

uint64_t offset_for(int sender)
{
    return static_cast<uint64_t>(sender) * sizeof(int32_t);
}

struct Awaited {
    const int32_t *counter;
    int number;
};

int has_arrived(void *user)
{
    const auto &awaited = *static_cast<const Awaited *>(user);
    return __atomic_load_n(awaited.counter, __ATOMIC_ACQUIRE) >= awaited.number;
}

} // namespace

Notifier::Notifier(int rank, int size) : rank_(rank), taken_(static_cast<size_t>(size))
{
    check(ofishim_window_allocate(state.context, nullptr, offset_for(size), nullptr, &counters_),
          "ARMCI_Init");
}

int Notifier::notify(int proc)
{
    // Non-blocking writes are not ordered until they are complete.
    check(ofishim_flush_peer(state.context, proc), "armci_notify");
    int32_t sent = 0;
    check(ofishim_fetch_add(counters_, proc, offset_for(rank_), OFISHIM_INT32, 1, &sent, nullptr),
          "armci_notify");
    return sent + 1;
}

int Notifier::wait(int proc)
{
    Awaited awaited{static_cast<const int32_t *>(ofishim_window_base(counters_)) + proc,
                    ++taken_[static_cast<size_t>(proc)]};
    check(ofishim_progress_until(state.context, has_arrived, &awaited), "armci_notify_wait");
    return awaited.number;
}

} // namespace ofishim::armci
