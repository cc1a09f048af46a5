#include "rma/router.hpp"

#include "rma/batch_route.hpp"
#include "rma/cross_memory_route.hpp"
#include "rma/provider_route.hpp"

namespace ofishim {
namespace {

// Below these, copying through a batch costs less than a transfer of its own.
constexpr size_t worth_a_transfer = 4096;
constexpr size_t worth_a_software_transfer = size_t{64} << 10;
// A NIC reads narrow rows one by one, and beyond this many the target packs them faster.
constexpr size_t narrow_row = 256;
constexpr size_t most_narrow_reads = 256;

// Cross-memory attach costs a system call, a third as much again for each row, and as much again
// for each 16 KiB. A batch takes many operations at once. While its bytes fit the caches it costs
// about half as much, unless it has to wake its target, which costs ten system calls.
constexpr size_t few_rows = 8;
constexpr size_t worth_a_system_call = size_t{16} << 10;
constexpr size_t too_long_for_caches = size_t{4} << 20;
constexpr size_t too_long_for_a_sleeper = 2048;
constexpr unsigned worth_waking = 24; // Writes. A run of reads takes two round trips.
// A target that waits outside the library starts to poll only once it sees a request.
constexpr size_t most_unseen = 1024; // System calls' worth.

} // namespace

Plan Router::plan_network(ProgressLock &lock, Operation &operation, bool blocking) const
{
    const bool held = is_held(lock, operation);
    operation.keeps_copies = repeats_.suits(operation);
    if (is_native(operation.action) ||
        (!held && operation.action.copies() && suits_provider(operation, blocking) &&
         !(operation.keeps_copies && (blocking || finds_batches(operation)))))
        return {&routes_.provider, RouteKind::provider};
    return operation.local_gpu == nullptr ? Plan{&routes_.batch, RouteKind::batch} : Plan{};
}

// A get that does not block must not have to wait for a batch.
bool Router::finds_batches(const Operation &operation) const noexcept
{
    if (BatchRoute::may_postpone(transport_, operation)) return true;
    const size_t batches = operation.bytes / repeats_.longest_slice() + 1;
    const size_t under_way = states_[*operation.segment->peer].operations;
    return (under_way + 1) * batches < Sender::batches_per_peer;
}

bool Router::suits_nic_access(const Segment &segment, const Block &block) const noexcept
{
    return transport_.traits().device_memory && segment.local == nullptr &&
           segment.device == nullptr && block.width >= ProviderRoute::worth_registering;
}

bool Router::is_held(const Operation &operation) const
{
    ProgressLock lock(transport_.progress());
    return is_held(lock, operation);
}

inline bool Router::is_held(ProgressLock &lock, const Operation &operation) const
{
    Peer &peer = *operation.segment->peer;
    return holds_.in_force(peer) &&
           holds_.must_queue(lock, peer, operation.action.call(), operation.mean_width());
}

inline bool Router::has_batched_writes(const Peer &peer) const noexcept
{
    return states_[peer].written > transport_.sender().stream(peer).acknowledged;
}

// Its leader could not keep it behind anything of ours.
bool Router::suits_combining(const Operation &operation) const
{
    const Peer &peer = *operation.segment->peer;
    if (operation.action.op != OFISHIM_OP_SUM || !operation.may_combine ||
        local_ranks_.adders().empty() || peer.host == transport_.peers().self().host)
        return false;
    const ProgressGuard guard(transport_.mutex());
    return peer.usable() && !holds_.in_force(peer) && !has_batched_writes(peer) &&
           states_[peer].operations == 0;
}

bool Router::suits_cross_memory(const Operation &operation, bool blocking) const
{
    const Action &action = operation.action;
    const bool wide = action.copies()
                          ? operation.rows <= few_rows || operation.mean_width() >= worth_a_transfer
                          : operation.rows == 1 || operation.mean_width() >= worth_a_system_call;
    if (!wide || operation.local_gpu != nullptr || is_native(action)) return false;
    const CrossMemory *memory = local_ranks_.cross_memory(operation.segment->peer->number);
    return memory != nullptr && memory->reaches(CrossMemoryRoute::needs_of(operation)) &&
           !is_cheaper_in_a_batch(operation, blocking) && !must_follow_batches(operation);
}

bool Router::is_cheaper_in_a_batch(const Operation &operation, bool blocking) const noexcept
{
    const Action &action = operation.action;
    const bool may_share =
        operation.bytes < worth_a_system_call && !(blocking && action.receives());
    const unsigned run = may_share ? small_run_.extend() : 1;
    if (action.copies() && operation.bytes >= too_long_for_caches) return false;
    const InboxFlags &target = *local_ranks_.inbox(operation.segment->peer->number).flags;
    if (!target.has_thread) return false;
    if (action.copies() && operation.bytes >= Ring::bytes) {
        // On a shared core, the two ends would take turns for each ringful.
        const ProgressGuard guard(transport_.mutex());
        if (transport_.progress().core_was_shared()) return false;
    }
    if (!target.sleeping.load(std::memory_order_relaxed)) return true;
    if (run >= (action.receives() ? 2 : 1) * worth_waking &&
        operation.bytes < too_long_for_a_sleeper)
        return true;
    const size_t cost = 1 + operation.bytes / worth_a_system_call;
    return (unseen_ += cost) % most_unseen < cost;
}

// Updates keep their order even before they are complete, as they do in batches.
bool Router::must_follow_batches(const Operation &operation) const
{
    const Peer &peer = *operation.segment->peer;
    if (!states_[peer].unsettled.load(std::memory_order_acquire)) return false;
    ProgressLock lock(transport_.progress());
    if (is_held(lock, operation)) return true;
    if (!operation.action.copies())
        return has_batched_writes(peer) || states_[peer].operations != 0;
    return has_batched_writes(peer) && operation.bytes < worth_a_round_trip;
}

bool Router::provider_reaches(const Segment &segment, Verb verb) const noexcept
{
    const Traits &traits = transport_.traits();
    return traits.rma && transport_.links(*segment.peer).rail == nullptr &&
           keys_.at(*segment.peer, segment.key).has_rma &&
           (!segment.imported() || traits.refuses_stale_keys ||
            (verb == Verb::get && witnesses_.of(segment) != nullptr &&
             !witnesses_.is_broken(*segment.peer)));
}

inline bool Router::suits_provider(const Operation &operation, bool blocking) const noexcept
{
    if (!(rdma_ ? suits_rdma(operation) : suits_software(operation, blocking))) return false;
    const Segment &segment = *operation.segment;
    const Peer &peer = *segment.peer;
    if (!provider_reaches(segment, operation.action.verb) ||
        (segment.imported() && !transport_.traits().refuses_stale_keys &&
         !witnesses_.pay_for(operation.bytes)))
        return false;

    if (operation.bytes < worth_a_round_trip) {
        // The target's CPU has to apply those writes anyway. A hold's fence counts as one.
        const bool behind_writes = has_batched_writes(peer) || holds_.in_force(peer);
        if (operation.leads || (behind_writes && (rdma_ || operation.action.verb == Verb::get)))
            return false;
    }
    return operation.rows_apart();
}

inline bool Router::suits_rdma(const Operation &operation) const noexcept
{
    const size_t width = operation.mean_width();
    if (width >= worth_a_transfer) return true;
    if (operation.action.verb == Verb::get) {
        if (width >= narrow_row) return true;
        return operation.span != 0 &&
               (operation.rows <= most_narrow_reads ||
                operation.span / operation.rows <= ProviderRoute::densest_stride);
    }
    // Without order each put of a run would wait for the one before, so the run goes in a batch.
    return operation.contiguous() && (states_[*operation.segment->peer].posted_writes == 0 ||
                                      transport_.traits().keeps_order);
}

inline bool Router::suits_software(const Operation &operation, bool blocking) const noexcept
{
    // Within a host, a software provider is slower than our rings.
    if (operation.bytes < worth_a_transfer || operation.segment->peer->in_shared_memory)
        return false;
    const bool gets = operation.action.verb == Verb::get;
    const bool alone = states_[*operation.segment->peer].operations == 0;
    // Over TCP, a stream of batches beats one long transfer. They wait for credit, so that is only
    // for a caller who waits anyway, or a get that need not.
    const Sender &sender = transport_.sender();
    const size_t batch = sender.batch_capacity().records;
    const bool has_credit =
        BatchRoute::streams(transport_, operation) ||
        (gets && alone && operation.bytes <= Sender::batches_per_peer * (batch - batch / 8));
    if ((blocking || has_credit) && operation.local_gpu == nullptr && sender.streams() &&
        operation.bytes >= 2 * batch && !(gets && operation.segment->on_device))
        return false;
    // Behind another operation, short gets share a batch and its system calls.
    if (gets && operation.contiguous())
        return alone || operation.bytes >= worth_a_software_transfer / 2;
    // In software each transfer costs about what a whole batch does.
    return operation.mean_width() >= std::min(batch, worth_a_software_transfer);
}

} // namespace ofishim
