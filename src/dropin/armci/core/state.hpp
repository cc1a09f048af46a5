// The global data that the drop-ins share.
#pragma once

#include <ofishim/window.h>

namespace ofishim::armci {

class Session;

// All null while ARMCI is not running. ofishim refuses null handles, so transfers need not check.
struct State {
    ofishim_window *space;
    ofishim_context *context;
    Session *session;
};

// Exported, so that libcomex.so.0 shares the one in libarmci.so.0.
[[gnu::visibility("default")]] extern State state asm("ofishim_armci_state");

} // namespace ofishim::armci
