// Reading an enum that came through the C ABI.
#pragma once

#include <cstring>

namespace ofishim {

// A C caller can put any number in an enum, which C++ must not load as that type.
template <class Enum> unsigned number_in(const Enum &value) noexcept
{
    unsigned number = 0;
    static_assert(sizeof value == sizeof number);
    std::memcpy(&number, &value, sizeof number);
    return number;
}

} // namespace ofishim
