// What a thread calls between the polls of a long wait, so that the caller's MPI keeps moving.
#pragma once

namespace ofishim {

struct IdleHook {
    void (*function)(void *user) = nullptr;
    void *user = nullptr;

    explicit operator bool() const noexcept { return function != nullptr; }
    void operator()() const
    {
        if (function != nullptr) function(user);
    }
};

} // namespace ofishim
