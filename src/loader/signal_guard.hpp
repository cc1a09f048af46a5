// Keeping the application's signal handlers while foreign code initialises.
#pragma once

#include <array>
#include <csignal>

namespace ofishim {

// Puts back, when it ends, every handler that has changed since it began. Libraries that libfabric
// depends on install their own as they load, and then turn a crash or Ctrl-C into a plain exit.
class SignalGuard {
public:
    SignalGuard() noexcept
    {
        for (int signal = 1; signal < classic_signals; ++signal) {
            (void)sigaction(signal, nullptr, &saved(signal));
        }
    }
    SignalGuard(const SignalGuard &) = delete;
    SignalGuard &operator=(const SignalGuard &) = delete;
    ~SignalGuard()
    {
        for (int signal = 1; signal < classic_signals; ++signal) {
            Action now{};
            if (sigaction(signal, nullptr, &now) == 0 &&
                now.sa_handler != saved(signal).sa_handler) {
                (void)sigaction(signal, &saved(signal), nullptr);
            }
        }
    }

private:
    using Action = struct sigaction;
    static constexpr int classic_signals = 32;

    Action &saved(int signal) noexcept { return saved_[static_cast<size_t>(signal)]; }

    std::array<Action, classic_signals> saved_{};
};

} // namespace ofishim
