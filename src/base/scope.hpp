// Runs an action when a scope ends, however it ends.
#pragma once

#include <utility>

namespace ofishim {

template <class Action> class ScopeExit {
public:
    explicit ScopeExit(Action action) : action_(std::move(action)) {}
    ScopeExit(const ScopeExit &) = delete;
    ScopeExit &operator=(const ScopeExit &) = delete;
    ~ScopeExit() { action_(); }

private:
    Action action_;
};

} // namespace ofishim
