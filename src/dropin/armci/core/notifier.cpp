#include "dropin/armci/core/notifier.hpp"

#include "dropin/armci/core/completion.hpp"

#include <ofishim/sync.h>

namespace ofishim::armci {
namespace {

uint64_t offset_for(int sender)
{
    return static_cast<uint64_t>(sender) * sizeof(uint64_t);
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
    fence_peer(proc, "armci_notify");
    const Access access(proc);
    int64_t sent = 0;
    check(ofishim_fetch_add(counters_, proc, offset_for(rank_), OFISHIM_INT64, 1, &sent, nullptr),
          "armci_notify");
    return static_cast<int>(sent + 1);
}

int Notifier::wait(int proc)
{
    const auto *counter = static_cast<const uint64_t *>(ofishim_window_base(counters_)) + proc;
    const uint64_t number = ++taken_[static_cast<size_t>(proc)];
    serve_peers();
    check(ofishim_wait_word(state.context, counter, OFISHIM_AT_LEAST, number, proc, OFISHIM_FOREVER,
                            nullptr),
          "armci_notify_wait");
    return static_cast<int>(number);
}

} // namespace ofishim::armci
