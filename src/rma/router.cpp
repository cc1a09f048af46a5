#include "rma/router.hpp"

#include "rma/provider_route.hpp"

namespace ofishim {
namespace {

// Below these, copying through a batch costs less than a transfer of its own.
constexpr size_t worth_a_transfer = 4096;
constexpr size_t worth_a_software_transfer = size_t{64} << 10;
// A NIC reads narrow rows one by one, and beyond this many the target packs them faster.
constexpr size_t most_narrow_reads = 256;

} // namespace

Route Router::network_route(const Segment &segment, Call call, const Shape *shape) const noexcept
{
    if (is_native(call)) return Route::provider;
    const bool copies = call == Call::put || call == Call::get;
    return copies && shape != nullptr && suits_provider(segment, call, *shape) ? Route::provider
                                                                               : Route::batch;
}

// Over TCP, a stream of batches that are sent from where they lie beats one long write.
bool Router::suits_streaming(const Shape &shape) const noexcept
{
    const Sender &sender = transport_.sender();
    const size_t batch = sender.batch_capacity().records;
    return !rdma_ && sender.suits_zero_copy(batch) && shape.bytes() >= 2 * batch;
}

bool Router::suits_provider(const Segment &segment, Call call, const Shape &shape) const noexcept
{
    if (!keys_.at(*segment.peer, segment.key).has_rma || !shape.rows_apart()) return false;
    const Traits &traits = transport_.traits();
    if (!traits.rma || (segment.imported() && !traits.refuses_stale_keys)) return false;

    const Sender &sender = transport_.sender();
    const RmaPeerState &state = states_[*segment.peer];
    // The target's CPU has to apply those writes anyway.
    const bool behind_writes = state.written > sender.stream(*segment.peer).acknowledged;
    if (behind_writes && shape.bytes() < worth_a_round_trip && (rdma_ || call == Call::get))
        return false;
    if (rdma_) return suits_rdma(state, call, shape);

    // Within a host, a software provider is slower than our rings.
    if (segment.peer->in_shared_memory) return false;
    if (call == Call::get && shape.contiguous()) return shape.width() >= worth_a_transfer;
    // In software each transfer costs about what a whole batch does.
    return shape.width() >= std::min(sender.batch_capacity().records, worth_a_software_transfer);
}

bool Router::suits_rdma(const RmaPeerState &state, Call call, const Shape &shape) const noexcept
{
    if (shape.width() >= worth_a_transfer) return true;
    if (call == Call::get) {
        const size_t rows = shape.bytes() / shape.width();
        return shape.width() >= small_bytes || rows <= most_narrow_reads ||
               shape.remote_extent() / rows <= ProviderRoute::densest_stride;
    }
    // Without order each put of a run would wait for the one before, so the run goes in a batch.
    return shape.contiguous() && (state.posted_writes == 0 || transport_.traits().keeps_order);
}

} // namespace ofishim
