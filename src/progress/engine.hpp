// Decides who polls: an application thread while it is inside the library, and otherwise the
// progress thread, asleep on the provider's descriptor.
//
// While the application polls, the descriptor is taken out of the thread's epoll set, or every
// reply would wake it for nothing. Putting it back costs system calls, so during a run of
// back-to-back calls that is left to a timer.
#pragma once

#include "base/descriptor.hpp"
#include "base/status_record.hpp"
#include "progress/idle_hook.hpp"
#include "progress/pollable.hpp"
#include "progress/wait_policy.hpp"
#include "progress/wakeup.hpp"

#include <atomic>
#include <optional>
#include <thread>

namespace ofishim {

// One wait of an application thread.
struct Wait {
    const WaitReason &reason;
    IdleHook idle_hook; // Called as well as the context's.
    bool announced;     // Its end makes a descriptor readable.
    Instant start;
    Instant now = start;
    Instant active_at = start; // When traffic was last seen.
    Instant yielded_at = start;
    bool has_arrival = false; // From a neighbour, seen during the last pause.
    ShownWait shown{};
};

class ProgressEngine {
public:
    // Without a thread nothing polls between calls, so a call posts its batches at once.
    ProgressEngine(Pollable &polled, WaitDescriptors descriptors, bool has_thread,
                   StatusRecord &status);

    [[nodiscard]] bool has_thread() const noexcept { return has_thread_; }
    [[nodiscard]] StatusRecord &status() const noexcept { return status_; }
    [[nodiscard]] ProgressMutex &mutex() noexcept { return mutex_; }
    void set_idle_hook(IdleHook hook) noexcept LOCKED { idle_hook_ = hook; }

    // One more of the provider's, unless it is -1. There may be WaitDescriptors::most in all.
    void listen_to(int descriptor) LOCKED;

    // Whether other threads have lately wanted this core.
    [[nodiscard]] bool core_is_contended() const noexcept LOCKED
    {
        return core_.is_contended(Clock::now());
    }

    // Likewise, but it lapses for a caller that has stopped yielding.
    [[nodiscard]] bool core_was_shared() const noexcept LOCKED
    {
        return core_.was_lately_taken(Clock::now());
    }

    // The progress thread's body; returns after stop().
    void run() noexcept;
    void stop() noexcept;

    // One turn of a wait outside the library, which may poll in the thread's place. True if it
    // found work.
    bool assist() noexcept
    {
        if (!in_demand_.load(std::memory_order_relaxed) ||
            pollers_.load(std::memory_order_relaxed) != 0 || !mutex_.try_lock())
            return false;
        const bool worked = take_turn();
        mutex_.unlock();
        return worked;
    }

    [[nodiscard]] bool has_event_loop() const noexcept { return has_event_loop_.load(); }
    // For the application's event loop: readable when serve_event_loop() may find work, or when a
    // poll has found some since. Made at the first call.
    int event_descriptor() LOCKED;
    // There is something for that loop to look at.
    void announce() noexcept LOCKED
    {
        if (loop_ && loop_->server != std::this_thread::get_id()) loop_->wakeup.signal();
    }
    // False, having done nothing, if there is no such descriptor.
    bool serve_event_loop() noexcept;

    // The rest is for application threads, which call it through a ProgressLock.
    void begin_polling() noexcept LOCKED;
    bool poll(Instant now) noexcept LOCKED; // True if it found work.
    bool run_callbacks() noexcept LOCKED;   // True if there were some.
    // Before the lock is released: sees to it that what the thread has queued is sent. One that has
    // not polled can skip this while thread_is_due().
    void leave(bool polling) noexcept LOCKED;
    [[nodiscard]] bool thread_is_due() const noexcept
    {
        return has_thread_ && timer_armed_.load() && !has_event_loop_.load();
    }

    Wait begin_wait(const WaitReason &reason, IdleHook hook, bool announced) noexcept LOCKED;
    void poll(Wait &wait) noexcept LOCKED
    {
        if (std::exchange(wait.has_arrival, false) ? take_arrival(wait.now) : poll(wait.now))
            wait.active_at = wait.now;
    }
    // Lets go of the lock, for as long as the wait policy says.
    void pause(Wait &wait) noexcept LOCKED;

private:
    // These two are true if the core was given up for a while, and nothing woke us.
    bool yield(Wait &wait) noexcept LOCKED;
    bool sleep(Wait &wait, Duration limit) noexcept LOCKED;
    // The doorbell must go on ringing for a thread that sleeps.
    void stay_awake() noexcept LOCKED
    {
        if (sleepers_ == 0) polled_.stay_awake();
    }
    void call_idle_hooks(const Wait &wait, Duration burst) noexcept LOCKED;

    bool take_arrival(Instant now) noexcept LOCKED;
    bool finish_poll(bool worked) noexcept LOCKED;
    bool take_turn() noexcept LOCKED;
    void serve_next_arrivals() noexcept LOCKED;
    void note_demand(Instant now) noexcept LOCKED;

    Duration poll_in_background(bool woken) noexcept;
    Duration poll_and_listen(bool woken) noexcept LOCKED;
    void end_polling() noexcept LOCKED;
    // What must happen for the thread to notice its work.
    enum class Wake : uint8_t { by_descriptor, by_timer, at_once };
    Wake hand_to_thread() noexcept LOCKED;
    void wake_thread() noexcept;
    void listen(bool on) noexcept LOCKED;
    void arm_timer(Duration delay) noexcept LOCKED;
    void postpone_timer(Instant now, Duration delay) noexcept LOCKED;
    [[nodiscard]] bool may_sleep() noexcept LOCKED;

    Pollable &polled_;
    StatusRecord &status_;
    const bool has_thread_;
    ProgressMutex mutex_;
    WaitDescriptors descriptors_ GUARDED;
    Descriptor epoll_;
    Descriptor timer_;
    struct EventLoop {
        Descriptor set;
        Wakeup wakeup{};
        Instant due{}; // When `wakeup`'s timer goes off.
        std::thread::id
            server{}; // It is serving the loop, and so needs no signal for what it finds.
    };
    std::optional<EventLoop> loop_ GUARDED;
    std::atomic<bool> has_event_loop_ = false;

    std::atomic<unsigned> pollers_ = 0; // Application threads that are polling.
    std::atomic<bool> timer_armed_ = false;
    std::atomic<bool> stopping_ = false;
    std::atomic<bool> listening_ = false;
    std::atomic<bool> in_demand_ = false; // There has lately been traffic, so assist() looks.
    wait_policy::OutsideWait outside_ GUARDED;
    IdleHook idle_hook_ GUARDED;
    unsigned sleepers_ GUARDED = 0; // Those of the pollers that sleep on the descriptors.
    wait_policy::Streak streak_ GUARDED;
    Instant left_at_ GUARDED{};
    // Another thread may take what a sleeper waits for, and its descriptors then show nothing. So
    // this stays readable from then until all sleepers have woken.
    EventFlag alarm_ GUARDED;
    Instant arrived_at_
        GUARDED{}; // If the last poll took an arrival, which spares a clock reading.
    Instant timer_due_ GUARDED{};
    Instant worked_at_ GUARDED{}; // When the thread last found work.
    wait_policy::CoreContention core_ GUARDED;
};

} // namespace ofishim
