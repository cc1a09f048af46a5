#include "rma/counters.hpp"

namespace ofishim {

void OperationCounters::record(const Sample &sample) noexcept
{
    const auto call = static_cast<size_t>(sample.call_);
    const auto route = static_cast<size_t>(sample.route);
    const std::chrono::nanoseconds elapsed = Clock::now() - sample.start_;
    Totals &totals = totals_[call][route];
    ++totals.calls;
    totals.bytes += sample.bytes_;
    totals.nanoseconds += static_cast<uint64_t>(elapsed.count());
    if (sample.peer_ != nullptr) traffic_[*sample.peer_].bytes += sample.bytes_;

    if (!log_.wants(OFISHIM_LOG_TRACE)) return;
    const double microseconds = seconds(elapsed) * 1e6;
    if (sample.peer_ == nullptr) {
        log_(OFISHIM_LOG_TRACE, "%s: %.1f us", call_names[call], microseconds);
    } else if (sample.route == Route::none) {
        log_(OFISHIM_LOG_TRACE, "%s: peer %d, %.1f us", call_names[call], sample.peer_->number,
             microseconds);
    } else {
        log_(OFISHIM_LOG_TRACE, "%s: peer %d, %zu bytes, route %s, %.1f us", call_names[call],
             sample.peer_->number, sample.bytes_, route_names[route], microseconds);
    }
}

} // namespace ofishim
