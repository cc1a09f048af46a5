#include "dropin/armci/core/holds.hpp"

#include "dropin/armci/core/failure.hpp"

#include <ofishim/sync.h>

#include <utility>

namespace ofishim::armci {
namespace {

using std::chrono::milliseconds;
using std::chrono::steady_clock;

// Several time slices, so that it covers a rank that has lost its core. It counts from the end of
// the collective, and so is paid once however many peers hold.
constexpr milliseconds bounded_hold{100};
// A program whose peers often wait out that bound needs one-sided progress. After about ten such
// lapses a rank holds so seldom that they take at most a twentieth of the time.
constexpr milliseconds price_of_lapse = 20 * bounded_hold;
constexpr milliseconds most_debt = 8 * price_of_lapse;
// For a flush that MPI-TS would not make, whose target may be waiting for us in plain MPI.
constexpr milliseconds extra_flush_patience{1000};

constexpr const char *keeping_order = "while keeping MPI-TS's order";

} // namespace

Holds::Holds(ofishim_context *context, Mode mode, int rank, int size)
    : size_(static_cast<size_t>(size)), prepared_in_(size_), context_(context), mode_(mode),
      rank_(rank), log_(size_), fenced_on_(size_)
{
}

void Holds::hold(uint64_t name)
{
    const ofishim_status status = ofishim_hold(context_, name);
    if (status != OFISHIM_AGAIN) return check_step(status, keeping_order);
    if (mode_ == Mode::bounded)
        paid_at_ = std::max(paid_at_.load(), steady_clock::now()) + price_of_lapse;
}

bool Holds::can_afford_hold() const
{
    const steady_clock::time_point paid_at = paid_at_;
    return paid_at == steady_clock::time_point{} || paid_at - steady_clock::now() < most_debt;
}

void Holds::enter(CallSeries &series)
{
    ++series.name;
    hold(can_afford_hold() ? series.name : 0);
    holding_ = true;
    // The members are sure to end their holds by coming here.
    const Lock lock(mutex_);
    std::erase_if(unbounded_,
                  [&](int peer) { return std::ranges::binary_search(*series.members, peer); });
}

bool Holds::has_fences()
{
    const Lock lock(mutex_);
    return !unbounded_.empty();
}

// A collective is logged only as it ends. Otherwise another thread could fence on it, and wait for
// a hold that lasts until this call has ended.
void Holds::leave(const CallSeries &series)
{
    const auto now = mode_ == Mode::bounded ? steady_clock::now() : steady_clock::time_point{};
    const Lock lock(mutex_);
    log_.add(series.members, {series.name, now});
    ++epoch_;
}

bool Holds::prepare(int peer)
{
    // MPI-TS serves others only after an operation on the caller's own memory, which cannot wait.
    const bool is_own = peer == rank_;
    if (!is_own) serve();
    const Lock lock(mutex_);
    if (!is_own) fence(peer);
    if (mode_ == Mode::manual) return true;
    prepared_in_[static_cast<size_t>(peer)].store(epoch_, std::memory_order_release);
    return is_own;
}

void Holds::fence(int peer)
{
    const auto [name, ended_at] = log_.last_with(peer);
    if (std::exchange(fenced_on_[static_cast<size_t>(peer)], name) == name) return;
    int64_t timeout_ms = OFISHIM_FOREVER;
    if (mode_ == Mode::bounded) {
        timeout_ms =
            std::chrono::ceil<milliseconds>(ended_at + bounded_hold - steady_clock::now()).count();
        if (timeout_ms <= 0) return;
    }
    check_step(ofishim_fence_hold(context_, peer, name, timeout_ms), keeping_order);
    if (mode_ == Mode::strict) unbounded_.push_back(peer);
}

void Holds::serve()
{
    if (holding_.load(std::memory_order_relaxed) && holding_.exchange(false)) hold(0);
    if (mode_ == Mode::manual) check_step(ofishim_progress(context_), keeping_order);
}

// Later operations get no new fence, so each hold is waited out at most once.
void Holds::bound_fences()
{
    const Lock lock(mutex_);
    for (const int peer : unbounded_)
        check_step(ofishim_fence_hold(context_, peer, 0, extra_flush_patience.count()),
                   keeping_order);
    unbounded_.clear();
}

} // namespace ofishim::armci
