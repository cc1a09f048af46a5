#include "rma/router.hpp"

#include "rma/provider_route.hpp"

namespace ofishim {
namespace {

// Below these, copying through a batch costs less than a transfer of its own.
constexpr size_t worth_a_transfer = 4096;
constexpr size_t worth_a_software_transfer = size_t{64} << 10;
// A NIC reads narrow rows one by one, and beyond this many the target packs them faster.
constexpr size_t narrow_row = 256;
constexpr size_t most_narrow_reads = 256;

} // namespace

Plan Router::plan_network(ProgressLock &lock, const Operation &operation, bool blocking) const
{
    const bool held = is_held(lock, operation);
    if (is_native(operation.action) ||
        (!held && operation.action.copies() && suits_provider(operation, blocking)))
        return {&routes_.provider, RouteKind::provider};
    return operation.local_gpu == nullptr ? Plan{&routes_.batch, RouteKind::batch} : Plan{};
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

inline bool Router::suits_provider(const Operation &operation, bool blocking) const noexcept
{
    if (!(rdma_ ? suits_rdma(operation) : suits_software(operation, blocking))) return false;
    const Segment &segment = *operation.segment;
    const Peer &peer = *segment.peer;
    const Traits &traits = transport_.traits();
    if (!traits.rma || !keys_.at(peer, segment.key).has_rma ||
        (segment.imported() && !traits.refuses_stale_keys))
        return false;

    if (operation.bytes < worth_a_round_trip) {
        // The target's CPU has to apply those writes anyway. A hold's fence counts as one.
        const bool behind_writes =
            states_[peer].written > transport_.sender().stream(peer).acknowledged ||
            holds_.in_force(peer);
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
    // Behind another operation, short gets share a batch and its system calls.
    if (gets && operation.contiguous())
        return operation.bytes >= worth_a_software_transfer / 2 ||
               states_[*operation.segment->peer].operations == 0;
    // Over TCP, a stream of batches that are sent from where they lie beats one long write. They
    // wait for credit, so that is only for a caller who waits anyway.
    const Sender &sender = transport_.sender();
    const size_t batch = sender.batch_capacity().records;
    if (!gets && blocking && operation.local_gpu == nullptr && sender.suits_zero_copy(batch) &&
        operation.bytes >= 2 * batch)
        return false;
    // In software each transfer costs about what a whole batch does.
    return operation.mean_width() >= std::min(batch, worth_a_software_transfer);
}

} // namespace ofishim
