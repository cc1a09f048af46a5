// The library's contexts behind the windows. Only a window's own ranks are known to be making a
// call, so a context is opened among those.
#pragma once

#include "dropin/mpi/failure.hpp"
#include "dropin/mpi_group.hpp"

#include <ofishim/collective.h>

#include <atomic>
#include <memory>

namespace ofishim::mpi {

using Group = MpiGroup<check_mpi>;

enum class Sharing : uint8_t {
    for_good,   // It serves any subset of its ranks, and lasts until MPI_Finalize.
    while_used, // Likewise, unless close_unused_contexts() ends it. No rank of it has threads in
                // MPI.
    none        // Its opener closes it.
};

// It outlives its context, for those who remember that.
struct ContextUse {
    ofishim_context *context = nullptr; // Null once it is closed.
    size_t size = 0;
    std::atomic<size_t> windows = 0;
    std::atomic<size_t> windows_of_all = 0; // All of its ranks count these alike.
};

struct SharedContext {
    uint64_t name; // The same on all of its ranks, and never 0.
    std::shared_ptr<ContextUse> use;
    std::vector<int> peers; // Of the members that were asked for; MPI_UNDEFINED if it lacks one.
};

// The contexts that serve subsets, in an order that all ranks share: lasting ones come first.
std::vector<SharedContext> shared_contexts(const Group &members);

// Collective. Its peers are the ranks of `comm`. Null if it does not open, and ofishim_last_error()
// then has the cause.
std::shared_ptr<ContextUse> open_context(MPI_Comm comm, uint64_t name, Sharing sharing);

// Collective over `members`. Of the contexts that have only such ranks and no window, it closes all
// if `are_replaced`, and otherwise those that are better not kept for a next window.
void close_unused_contexts(const Group &members, bool are_replaced);
// False if that would find none, whatever the ranks.
bool has_closable_contexts();

// These are collective over each context's ranks. The second is for when MPI has ended.
void close_context(uint64_t name) noexcept;
void close_contexts() noexcept;

// Collective over `peers`.
ofishim_team *make_team(ofishim_context *context, const std::vector<int> &peers, uint64_t tag);

} // namespace ofishim::mpi
