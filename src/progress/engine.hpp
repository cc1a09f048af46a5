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

#include <atomic>

namespace ofishim {

class ProgressEngine {
public:
    // Without a thread nothing polls between calls, so a call posts its batches at once.
    ProgressEngine(Pollable &polled, WaitDescriptors descriptors, bool has_thread,
                   StatusRecord &status);

    [[nodiscard]] bool has_thread() const noexcept { return has_thread_; }
    [[nodiscard]] StatusRecord &status() const noexcept { return status_; }
    [[nodiscard]] ProgressMutex &mutex() noexcept { return mutex_; }
    void set_idle_hook(IdleHook hook) noexcept LOCKED { idle_hook_ = hook; }

    // The progress thread's body; returns after stop().
    void run() noexcept;
    void stop() noexcept;

private:
    friend class ProgressLock;

    bool poll(Instant now) noexcept LOCKED;
    Duration poll_in_background() noexcept;
    void begin_polling() noexcept LOCKED;
    void end_polling() noexcept LOCKED;
    // What must happen for the thread to notice its work.
    enum class Wake : uint8_t { by_descriptor, by_timer, at_once };
    Wake hand_to_thread() noexcept LOCKED;
    void wake_thread() noexcept;
    void listen(bool on) noexcept LOCKED;
    void arm_timer(Duration delay) noexcept LOCKED;
    void arm_batch_timer() noexcept LOCKED;
    void postpone_timer(Instant now) noexcept LOCKED;
    [[nodiscard]] bool may_sleep() noexcept LOCKED;

    Pollable &polled_;
    StatusRecord &status_;
    const bool has_thread_;
    ProgressMutex mutex_;
    const WaitDescriptors descriptors_;
    Descriptor epoll_;
    Descriptor timer_;

    std::atomic<unsigned> pollers_ = 0; // Application threads that are polling.
    std::atomic<bool> timer_armed_ = false;
    std::atomic<bool> stopping_ = false;
    std::atomic<bool> listening_ = false;
    IdleHook idle_hook_ GUARDED;
    unsigned sleepers_ GUARDED = 0; // Those of the pollers that sleep on the descriptors.
    unsigned streak_ GUARDED = 0;   // Calls in a row with no computing between them.
    Instant left_at_ GUARDED{};
    Instant joined_at_ GUARDED{}; // When a second thread last began to poll.
    Instant timer_due_ GUARDED{};
    Instant worked_at_ GUARDED{};      // When the thread last found work.
    bool core_shared_ GUARDED = false; // The last yield let another thread run.
    Instant shared_until_ GUARDED{};   // Until then, other threads are taken to want our core.
    Instant crowded_until_ GUARDED{};  // Likewise, and for whole time slices.
};

} // namespace ofishim
