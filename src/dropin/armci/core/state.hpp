// The global data that the drop-ins share.
#pragma once

#include <ofishim/window.h>

namespace ofishim::armci {

class Holds;
class Session;

// All null while ARMCI is not running. ofishim refuses null handles, so transfers need not check.
struct State {
    ofishim_window *space;
    ofishim_context *context;
    Session *session;
    Holds *holds; // Also null if the program's own runtime is one-sided.
};

// Exported, so that libcomex.so.0 shares the one in libarmci.so.0.
[[gnu::visibility("default")]] extern State state asm("ofishim_armci_state");

} // namespace ofishim::armci
