// A program that will open the endpoints itself, in place of our runtime.
#pragma once

#include "loader/library.hpp"

#include <rdma/fabric.h>

namespace ofishim {

// Nothing is emulated for it, and libfabric gets none of our defaults. It is given atomics wherever
// they come with the first endpoint, and a second endpoint only if the settings require atomics.
struct PlainCaller {
    Library library;                // With the calls for its own headers, and its API version.
    const fi_info *hints = nullptr; // Checked by check_plain_hints(). May be null.
};

} // namespace ofishim
