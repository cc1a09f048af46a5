// The thread that serves peers while the application is elsewhere. It runs for as long as anyone
// holds it: the context, unless progress is manual, and each call of the caller's all-gather,
// during which peers may need us before they can join in.
#pragma once

#include "base/thread.hpp"
#include "progress/engine.hpp"

#include <optional>

namespace ofishim {

class ProgressThread {
public:
    ProgressThread(ProgressEngine &progress, bool permanent);
    ~ProgressThread();

    void begin() noexcept;
    void end() noexcept;

private:
    void start() REQUIRES(mutex_);
    void stop() noexcept REQUIRES(mutex_);
    static void stop_all_at_exit() noexcept;

    ProgressEngine &progress_;
    Mutex mutex_;
    unsigned holds_ GUARDED_BY(mutex_) = 0;
    std::optional<Thread> thread_ GUARDED_BY(mutex_);
    pid_t process_ = getpid();
};

} // namespace ofishim
