#include "transport/operation_counters.hpp"

#include <bit>

namespace ofishim {
namespace {

// The calls that this thread is in. A lock is made of atomics, and an all-gather may wait in
// ofishim_progress_until(), but the time passes only once.
thread_local unsigned depth = 0;

} // namespace

Instant OperationCounters::begin() noexcept
{
    ++depth;
    return Clock::now();
}

std::optional<Duration> OperationCounters::end(Call call, RouteKind route, Instant start) noexcept
{
    const bool nested = --depth != 0;
    if (nested && synchronises(call)) return std::nullopt;
    const std::chrono::nanoseconds elapsed = Clock::now() - start;
    const auto nanoseconds = static_cast<uint64_t>(elapsed.count());
    totals_[static_cast<size_t>(call)][static_cast<size_t>(route)].nanoseconds += nanoseconds;
    if (!nested) (synchronises(call) ? waiting_ : communicating_) += nanoseconds;
    return elapsed;
}

void OperationCounters::count(Call call, RouteKind route, const Peer *peer, size_t bytes) noexcept
{
    const auto index = static_cast<size_t>(call);
    Totals &totals = totals_[index][static_cast<size_t>(route)];
    ++totals.calls;
    if (bytes == 0) return;
    totals.bytes += bytes;
    Totals &sized = sizes_[index][std::min<size_t>(std::bit_width(bytes - 1), size_classes - 1)];
    ++sized.calls;
    sized.bytes += bytes;
    if (peer != nullptr) traffic_[*peer].bytes += bytes;
}

void OperationCounters::record(const Sample &sample) noexcept
{
    const std::optional<Duration> elapsed = end(sample.call_, sample.route, sample.start_);
    if (!elapsed) return;
    count(sample.call_, sample.route, sample.peer_, sample.bytes_);
    if (log_.wants(OFISHIM_LOG_TRACE) && sample.call_ <= Call::flush) trace(sample, *elapsed);
}

void OperationCounters::trace(const Sample &sample, Duration elapsed) const noexcept
{
    const char *call = kind_of(sample.call_).name;
    const double microseconds = seconds(elapsed) * 1e6;
    if (sample.peer_ == nullptr) {
        log_(OFISHIM_LOG_TRACE, "%s: %.1f us", call, microseconds);
    } else if (sample.route == RouteKind::none) {
        log_(OFISHIM_LOG_TRACE, "%s: peer %d, %.1f us", call, sample.peer_->number, microseconds);
    } else {
        log_(OFISHIM_LOG_TRACE, "%s: peer %d, %zu bytes, route %s, %.1f us", call,
             sample.peer_->number, sample.bytes_, route_names[static_cast<size_t>(sample.route)],
             microseconds);
    }
}

} // namespace ofishim
