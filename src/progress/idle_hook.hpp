// What a thread calls now and then during a long wait, so that the caller's MPI keeps moving.
#pragma once

namespace ofishim {

struct IdleHook {
    void (*function)(void *user) = nullptr;
    void *user = nullptr;
};

} // namespace ofishim
