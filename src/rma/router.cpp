#include "rma/router.hpp"

namespace ofishim {
namespace {

// Below these, copying through a batch costs less than a transfer of its own, or a registration.
constexpr size_t worth_a_transfer = 4096;
constexpr size_t worth_a_software_transfer = size_t{64} << 10;
constexpr size_t worth_registering = size_t{64} << 10;
// A get that would first have to wait for earlier writes rides in a batch behind them.
constexpr size_t worth_a_round_trip = size_t{128} << 10;

} // namespace

Route Router::network_route(const Segment &segment, Call call, const Shape *shape) const noexcept
{
    if (is_native(call)) return Route::provider;
    const bool copies = call == Call::put || call == Call::get;
    return copies && shape != nullptr && suits_provider(segment, call, *shape) ? Route::provider
                                                                               : Route::batch;
}

bool Router::suits_provider(const Segment &segment, Call call, const Shape &shape) const noexcept
{
    if (!segment.has_rma_key || !shape.rows_apart()) return false;
    const Traits &traits = transport_.traits();
    if (!traits.rma) return false;
    // Software providers answer a stale key by dropping the connection, or do not check it.
    if (segment.imported() && traits.software) return false;
    // Within a host they are slower than our rings.
    if (segment.peer->in_shared_memory && traits.software) return false;
    if (traits.registers_local && shape.width() < worth_registering) return false;

    const Sender &sender = transport_.sender();
    if (call == Call::get && shape.contiguous()) {
        const Peer &peer = *segment.peer;
        const bool behind_writes = states_[peer].written > sender.stream(peer).acknowledged;
        if (behind_writes) return shape.width() >= worth_a_round_trip;
        return !traits.software || shape.width() >= worth_a_transfer;
    }
    if (!traits.software) return shape.width() >= worth_a_transfer;
    // In software each transfer costs about what a whole batch does.
    return shape.width() >= std::min(sender.batch_capacity().records, worth_a_software_transfer);
}

} // namespace ofishim
