#include "progress/engine.hpp"

#include <array>
#include <sys/epoll.h>
#include <sys/timerfd.h>

namespace ofishim {
namespace {

using namespace std::chrono_literals;

using wait_policy::batch_delay;
using wait_policy::computing_gap;

constexpr Duration retry_delay = 200us;
// For a provider without a sure descriptor. While requests keep coming, it is polled often.
constexpr Backoff idle_polls{16, 10us, 1ms};

// Serving one request takes a poll, and the completion of its reply another.
constexpr unsigned polls_before_handing_over = 4;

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
    const itimerspec setting{{}, to_timespec(delay)};
    timerfd_settime(timer, 0, &setting, nullptr);
}

} // namespace

ProgressEngine::ProgressEngine(Pollable &polled, WaitDescriptors descriptors, bool has_thread,
                               StatusRecord &status)
    : polled_(polled), status_(status), has_thread_(has_thread),
      descriptors_(std::move(descriptors)),
      epoll_(epoll_create1(EPOLL_CLOEXEC), "create an epoll set"),
      timer_(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK), "create a timer")
{
    control(epoll_.get(), EPOLL_CTL_ADD, timer_.get(), EPOLLIN);
    for (const int descriptor : descriptors_.provider)
        control(epoll_.get(), EPOLL_CTL_ADD, descriptor, 0);
    if (descriptors_.doorbell >= 0)
        control(epoll_.get(), EPOLL_CTL_ADD, descriptors_.doorbell, EPOLLIN | EPOLLET);
}

void ProgressEngine::listen_to(int descriptor)
{
    if (descriptor < 0) return;
    descriptors_.provider.reserve(WaitDescriptors::most);
    control(epoll_.get(), EPOLL_CTL_ADD, descriptor, listening_.load() ? uint32_t{EPOLLIN} : 0);
    descriptors_.provider.push_back(descriptor);
}

bool ProgressEngine::poll(Instant now) noexcept
{
    arrived_at_ = {};
    return finish_poll(polled_.poll(now));
}

bool ProgressEngine::take_arrival(Instant now) noexcept
{
    arrived_at_ = now;
    return finish_poll(polled_.poll_neighbours());
}

bool ProgressEngine::finish_poll(bool worked) noexcept
{
    if (worked && sleepers_ != 0) alarm_.signal();
    if (worked) announce();
    return run_callbacks() || worked;
}

bool ProgressEngine::run_callbacks() noexcept
{
    if (!polled_.has_callbacks()) return false;
    polled_.run_callbacks();
    if (sleepers_ != 0) alarm_.signal();
    announce();
    return true;
}

int ProgressEngine::event_descriptor()
{
    if (loop_) return loop_->set.get();
    EventLoop loop{Descriptor(epoll_create1(EPOLL_CLOEXEC), "create an epoll set")};
    for (const int part : {loop.wakeup.event(), loop.wakeup.timer()})
        control(loop.set.get(), EPOLL_CTL_ADD, part, EPOLLIN);
    if (!has_thread_) control(loop.set.get(), EPOLL_CTL_ADD, epoll_.get(), EPOLLIN);
    loop.wakeup.signal();
    has_event_loop_ = true;
    return loop_.emplace(std::move(loop)).set.get();
}

// Without a thread, the loop takes its place.
bool ProgressEngine::serve_event_loop() noexcept
{
    if (!has_event_loop_.load()) return false;
    const ProgressGuard guard(mutex_);
    const std::thread::id outer = std::exchange(loop_->server, std::this_thread::get_id());
    Duration limit = Duration::max();
    if (has_thread_) {
        begin_polling();
        poll(Clock::now());
        end_polling();
    } else {
        uint64_t expirations = 0;
        if (timer_armed_.load() && read(timer_.get(), &expirations, sizeof expirations) > 0)
            timer_armed_.store(false);
        limit = poll_and_listen(false);
    }
    loop_->server = outer == std::this_thread::get_id() ? outer : std::thread::id();
    if (limit == Duration{}) {
        loop_->wakeup.signal_again();
        return true;
    }
    // The timer is left alone while it is early enough, since setting it is slow.
    const Instant now = Clock::now();
    const Instant due = later_by(now, limit);
    if (loop_->due <= now || due < loop_->due) loop_->due = due;
    loop_->wakeup.reset(loop_->due);
    return true;
}

bool ProgressEngine::may_sleep() noexcept
{
    if (polled_.has_open_batches() || polled_.has_callbacks()) return false;
    return polled_.may_sleep();
}

void ProgressEngine::listen(bool on) noexcept
{
    if (listening_.load() == on) return;
    listening_.store(on);
    for (const int descriptor : descriptors_.provider) {
        control(epoll_.get(), EPOLL_CTL_MOD, descriptor, on ? uint32_t{EPOLLIN} : 0);
    }
}

void ProgressEngine::arm_timer(Duration delay) noexcept
{
    if (timer_armed_.load() || timer_armed_.exchange(true)) return;
    set_timer(timer_.get(), delay);
    timer_due_ = Clock::now() + delay;
}

// A waiter's first poll sends every batch, and the thread's wake-up would only delay its reply.
// It is done late, because in a virtual machine it can take as long as a round trip.
void ProgressEngine::postpone_timer(Instant now, Duration delay) noexcept
{
    if (!timer_armed_.load() || timer_due_ - now > std::min(delay / 2, 2 * computing_gap)) return;
    set_timer(timer_.get(), delay);
    timer_due_ = now + delay;
}

void ProgressEngine::begin_polling() noexcept
{
    listen(false);
    stay_awake();
    if (pollers_.fetch_add(1) == 0) return streak_.add_call(Clock::now() - left_at_);
    // A holder that is in the provider's system calls is not worth spinning for.
    if (descriptors_.provider.empty()) mutex_.expect_contention();
}

void ProgressEngine::leave(bool polling) noexcept
{
    if (!has_thread_ && polled_.has_open_batches()) {
        if (!std::exchange(polling, true)) begin_polling();
        poll(Clock::now());
    }
    const bool leaves_work =
        polled_.has_open_batches() || polled_.has_backlog() || polled_.has_callbacks();
    // The loop does these sooner than the timer would.
    if (loop_ && (polled_.has_open_batches() || polled_.has_callbacks())) announce();
    if (polling) return end_polling();
    if (leaves_work && (has_thread_ || loop_)) arm_timer(batch_delay);
}

void ProgressEngine::end_polling() noexcept
{
    const bool last = pollers_.load() == 1;
    const bool has_relief = has_thread_ || loop_;
    const Wake wake =
        last && has_relief && (loop_ || !streak_.is_long()) ? hand_to_thread() : Wake::by_timer;
    left_at_ = arrived_at_ != Instant{} ? std::exchange(arrived_at_, {}) : Clock::now();
    note_demand(left_at_);
    // The thread clears `timer_armed_` before it reads `pollers_`: one of us sees the other.
    if (pollers_.fetch_sub(1) != 1 || !has_relief) return;
    if (wake == Wake::by_timer) arm_timer(batch_delay);
    if (wake == Wake::at_once) wake_thread();
}

ProgressEngine::Wake ProgressEngine::hand_to_thread() noexcept
{
    if (polled_.has_open_batches()) return Wake::by_timer;
    for (unsigned polls = 0; !may_sleep(); ++polls) {
        // Requests keep coming, and no descriptor will show the one that has just been read.
        if (polls == polls_before_handing_over) return Wake::at_once;
        poll(Clock::now());
        if (pollers_.load() != 1) return Wake::by_timer;
    }
    listen(true);
    return descriptors_.incomplete || polled_.has_backlog() ? Wake::by_timer : Wake::by_descriptor;
}

void ProgressEngine::wake_thread() noexcept
{
    timer_armed_.store(true);
    set_timer(timer_.get(), 1ns);
}

void ProgressEngine::note_demand(Instant now) noexcept
{
    outside_.active_at = now;
    in_demand_.store(true, std::memory_order_relaxed);
}

// Nothing tells when the caller's wait ends, so the timer stays armed to bring the thread back.
bool ProgressEngine::take_turn() noexcept
{
    using wait_policy::Turn;
    const Instant now = Clock::now();
    if (now - outside_.turn_at > computing_gap) outside_.start = now;
    outside_.turn_at = now;
    const Turn turn = wait_policy::on_outside_wait(outside_, listening_.load());
    if (turn.kind == Turn::pass) return false;
    if (turn.kind == Turn::hand_back) {
        begin_polling();
        streak_ = {};
        end_polling();
        in_demand_.store(false, std::memory_order_relaxed);
        return false;
    }
    listen(false);
    stay_awake();
    const bool worked = poll(now);
    if (worked) serve_next_arrivals();
    if (!has_thread_) return worked;
    postpone_timer(outside_.turn_at, turn.thread_delay);
    arm_timer(turn.thread_delay);
    return worked;
}

// A neighbour's next request often follows its answer sooner than our next turn would.
void ProgressEngine::serve_next_arrivals() noexcept
{
    const Instant end = outside_.turn_at + wait_policy::outside_wait_time;
    do {
        outside_.active_at = outside_.turn_at = Clock::now();
    } while (outside_.turn_at < end && polled_.watch_neighbours() && take_arrival({}));
}

// Returns how long the thread may sleep unless it is woken.
Duration ProgressEngine::poll_in_background(bool woken) noexcept
{
    // A caller that is handing over still counts as polling. Going back to sleep then would wake us
    // again at once, and keep that caller from its core for a time slice.
    if (pollers_.load() != 0 && !listening_.load()) return polled_.tick_period();
    const ProgressGuard guard(mutex_);
    const ProgressMutex::BriefHold brief(mutex_);
    return poll_and_listen(woken);
}

Duration ProgressEngine::poll_and_listen(bool woken) noexcept
{
    const Instant now = Clock::now();
    stay_awake();
    const bool worked = poll(now);
    // Peers' reads and writes complete nothing here, so a wake-up is our only sign of them.
    if (worked || woken) note_demand(now);
    if (pollers_.load() != 0) return polled_.tick_period();
    if (!may_sleep() || (worked && polled_.has_backlog())) return {};
    if (polled_.has_backlog()) arm_timer(retry_delay);
    listen(true);
    if (!descriptors_.incomplete) return polled_.tick_period();
    if (worked) {
        worked_at_ = now;
        return {};
    }
    const Duration pause = idle_polls.pause_after(now - worked_at_);
    // epoll counts in milliseconds, and the timer must stay free for a batch that is due sooner.
    if (pause <= batch_delay) arm_timer(pause);
    return pause;
}

void ProgressEngine::run() noexcept
{
    for (bool woken = false; !stopping_.load();) {
        const auto limit = std::chrono::ceil<std::chrono::milliseconds>(
            poll_in_background(std::exchange(woken, false)));
        if (limit.count() == 0) continue;
        std::array<epoll_event, WaitDescriptors::most + 1> events{};
        const int ready =
            epoll_wait(epoll_.get(), events.data(), events.size(), static_cast<int>(limit.count()));
        for (int index = 0; index < ready; ++index) {
            uint64_t expirations = 0;
            if (events[static_cast<size_t>(index)].data.fd != timer_.get()) {
                woken = true;
            } else if (read(timer_.get(), &expirations, sizeof expirations) > 0) {
                timer_armed_.store(false);
            }
        }
    }
    stopping_.store(false);
}

void ProgressEngine::stop() noexcept
{
    stopping_.store(true);
    wake_thread();
}

} // namespace ofishim
