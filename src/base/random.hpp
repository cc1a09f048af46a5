// Unguessable values for keys and tokens.
#pragma once

#include "base/error.hpp"

#include <cstdint>
#include <unistd.h>

namespace ofishim {

// Never 0, which stands for "none".
inline uint64_t random_token()
{
    uint64_t value = 0;
    while (value == 0) {
        if (getentropy(&value, sizeof value) != 0) fail_system("get random bytes");
    }
    return value;
}

} // namespace ofishim
