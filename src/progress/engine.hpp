// Decides who drives the transport: an application thread while it is inside the library, and
// otherwise the progress thread, asleep on the provider's descriptor.
//
// While the application polls, the descriptor is taken out of the thread's sight, or every reply
// would wake it for nothing. Putting it back costs system calls, so during a run of back-to-back
// calls that is left to a timer.
#pragma once

#include "base/descriptor.hpp"
#include "transport/transport.hpp"

#include <atomic>
#include <mutex>

namespace ofishim {

class ProgressEngine {
public:
    // Without `attended` no thread serves between calls, so a call posts its batches at once.
    ProgressEngine(Transport &transport, bool attended);

    [[nodiscard]] Transport &transport() const noexcept { return transport_; }
    [[nodiscard]] bool attended() const noexcept { return attended_; }
    [[nodiscard]] std::mutex &mutex() noexcept { return mutex_; }

    // The progress thread's body; returns after dismiss().
    void attend() noexcept;
    void dismiss() noexcept;

private:
    friend class ProgressLock;
    using Lock = std::unique_lock<std::mutex>;

    bool poll(Lock &lock, Instant now) noexcept;
    Duration serve() noexcept;
    void engage() noexcept;
    void disengage(Lock &lock) noexcept;
    bool hand_to_thread(Lock &lock) noexcept;
    void listen(bool on) noexcept;
    void remind(Duration delay) noexcept;
    void remind_of_batch() noexcept;
    void postpone_reminder(Instant now) noexcept;
    [[nodiscard]] bool may_sleep() noexcept;

    Transport &transport_;
    const bool attended_;
    std::mutex mutex_;
    std::vector<int> provider_descriptors_; // Empty unless every endpoint has one.
    Descriptor epoll_;
    Descriptor timer_;

    std::atomic<unsigned> engaged_ = 0; // Application threads that are polling.
    std::atomic<bool> reminder_set_ = false;
    std::atomic<bool> dismissed_ = false;
    std::atomic<bool> listening_ = false;
    unsigned streak_ = 0; // Calls in a row with no computing between them.
    Instant left_at_{};
    Instant reminder_due_{};
    bool core_shared_ = false; // The last yield let another thread run.
    Instant crowded_until_{};  // Until then, other threads are taken to want our core.
    Duration back_off_{};
};

} // namespace ofishim
