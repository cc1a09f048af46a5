#include "progress/engine.hpp"

#include <sys/epoll.h>
#include <sys/timerfd.h>

namespace ofishim {
namespace {

using namespace std::chrono_literals;

// With the thread's wake-up, this keeps the promise that a batch leaves within a millisecond.
constexpr Duration batch_delay = 750us;
constexpr Duration nearly_due = batch_delay / 2;
constexpr Duration retry_delay = 200us;
constexpr Duration shortest_back_off = 50us;
constexpr Duration longest_back_off = 2ms;

// A streak this long has lasted about a `batch_delay`, so leaving peers unserved for that long
// when it ends costs them little.
constexpr unsigned long_streak = 24;
constexpr Duration computing_gap = 60us;

void control(int epoll, int operation, int descriptor, uint32_t events)
{
    epoll_event event{};
    event.events = events;
    event.data.fd = descriptor;
    // Changing an entry allocates nothing, and so cannot fail.
    if (epoll_ctl(epoll, operation, descriptor, &event) != 0 && operation == EPOLL_CTL_ADD) {
        fail_system("wait on the provider's descriptor");
    }
}

void set_timer(int timer, Duration delay)
{
    itimerspec setting{};
    setting.it_value.tv_nsec = std::chrono::nanoseconds(delay).count();
    timerfd_settime(timer, 0, &setting, nullptr);
}

} // namespace

ProgressEngine::ProgressEngine(Transport &transport, bool attended)
    : transport_(transport), attended_(attended),
      epoll_(epoll_create1(EPOLL_CLOEXEC), "create an epoll set"),
      timer_(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK), "create a timer")
{
    provider_descriptors_.push_back(transport.endpoint().wait_descriptor());
    if (const Endpoint *atomics = transport.atomics_endpoint();
        atomics != nullptr && atomics != &transport.endpoint()) {
        provider_descriptors_.push_back(atomics->wait_descriptor());
    }
    if (std::count(provider_descriptors_.begin(), provider_descriptors_.end(), -1) != 0) {
        provider_descriptors_.clear();
    }
    control(epoll_.get(), EPOLL_CTL_ADD, timer_.get(), EPOLLIN);
    for (const int descriptor : provider_descriptors_) {
        control(epoll_.get(), EPOLL_CTL_ADD, descriptor, 0);
    }
}

bool ProgressEngine::poll(Lock &lock, Instant now) noexcept
{
    const bool worked = transport_.poll(now);
    if (!transport_.take_call_back_request()) return worked;
    lock.unlock();
    transport_.call_back();
    lock.lock();
    return true;
}

bool ProgressEngine::may_sleep() noexcept
{
    if (transport_.has_open_batches() || transport_.call_back_requested()) return false;
    if (provider_descriptors_.empty()) return true;
    return transport_.endpoint().may_sleep() &&
           (provider_descriptors_.size() == 1 || transport_.atomics_endpoint()->may_sleep());
}

void ProgressEngine::listen(bool on) noexcept
{
    if (listening_.load() == on) return;
    listening_.store(on);
    for (const int descriptor : provider_descriptors_) {
        control(epoll_.get(), EPOLL_CTL_MOD, descriptor, on ? uint32_t{EPOLLIN} : 0);
    }
}

void ProgressEngine::remind(Duration delay) noexcept
{
    if (reminder_set_.load() || reminder_set_.exchange(true)) return;
    set_timer(timer_.get(), delay);
    reminder_due_ = Clock::now() + delay;
}

// For a waiter, whose first poll sends every batch. The thread's wake-up would delay its answer.
void ProgressEngine::postpone_reminder(Instant now) noexcept
{
    if (!reminder_set_.load() || reminder_due_ - now > nearly_due) return;
    set_timer(timer_.get(), batch_delay);
    reminder_due_ = now + batch_delay;
}

void ProgressEngine::remind_of_batch() noexcept
{
    remind(batch_delay);
}

void ProgressEngine::engage() noexcept
{
    listen(false);
    if (engaged_.fetch_add(1) != 0) return;
    streak_ = Clock::now() - left_at_ < computing_gap ? std::min(streak_ + 1, long_streak) : 0;
}

void ProgressEngine::disengage(Lock &lock) noexcept
{
    const bool last = engaged_.load() == 1;
    const bool handed = last && attended_ && streak_ < long_streak && hand_to_thread(lock);
    left_at_ = Clock::now();
    // The thread clears the reminder before it reads `engaged_`: one of us sees the other.
    if (engaged_.fetch_sub(1) == 1 && attended_ && !handed) remind_of_batch();
}

// True if the provider's descriptor alone will wake the thread when there is work.
bool ProgressEngine::hand_to_thread(Lock &lock) noexcept
{
    if (provider_descriptors_.empty() || transport_.has_open_batches()) return false;
    if (!may_sleep()) {
        poll(lock, Clock::now());
        if (engaged_.load() != 1 || !may_sleep()) return false;
    }
    listen(true);
    return !transport_.has_backlog();
}

// Returns how long the thread may sleep unless it is woken.
Duration ProgressEngine::serve() noexcept
{
    // A caller that is handing over still counts as engaged. Going back to sleep then would wake us
    // again at once, and keep that caller from its core for a time slice.
    if (engaged_.load() != 0 && !listening_.load()) return transport_.tick_period();
    Lock lock(mutex_);
    const bool worked = poll(lock, Clock::now());
    if (engaged_.load() != 0) return transport_.tick_period();
    if (!may_sleep() || (worked && transport_.has_backlog())) return {};
    if (transport_.has_backlog()) remind(retry_delay);
    if (!provider_descriptors_.empty()) {
        listen(true);
        return transport_.tick_period();
    }
    back_off_ =
        worked ? Duration{} : std::clamp(back_off_ * 5 / 4, shortest_back_off, longest_back_off);
    // epoll counts in milliseconds, and the timer must stay free for a batch that is due sooner.
    if (!worked && back_off_ <= batch_delay) remind(back_off_);
    return back_off_;
}

void ProgressEngine::attend() noexcept
{
    while (!dismissed_.load()) {
        const auto limit = std::chrono::ceil<std::chrono::milliseconds>(serve());
        if (limit.count() == 0) continue;
        std::array<epoll_event, 3> events{};
        const int ready =
            epoll_wait(epoll_.get(), events.data(), events.size(), static_cast<int>(limit.count()));
        for (int index = 0; index < ready; ++index) {
            if (events[static_cast<size_t>(index)].data.fd != timer_.get()) continue;
            uint64_t expirations = 0;
            if (read(timer_.get(), &expirations, sizeof expirations) > 0)
                reminder_set_.store(false);
        }
    }
    dismissed_.store(false);
}

void ProgressEngine::dismiss() noexcept
{
    dismissed_.store(true);
    reminder_set_.store(true);
    set_timer(timer_.get(), 1ns);
}

} // namespace ofishim
