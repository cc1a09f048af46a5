// Unguessable values for keys and tokens.
#pragma once

#include "base/error.hpp"

#include <cerrno>
#include <cstdint>
#include <sys/random.h>

namespace ofishim {

// Never 0, which stands for "none".
inline uint64_t random_token()
{
    uint64_t value = 0;
    while (value == 0) {
        if (getrandom(&value, sizeof value, 0) < 0 && errno != EINTR) fail_system("draw a token");
    }
    return value;
}

} // namespace ofishim
