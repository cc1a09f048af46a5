// What a member takes a collective call to be. The members compare theirs, since data that was
// meant for another call would give a wrong result without a word.
#pragma once

#include "base/call.hpp"

#include <cstdint>
#include <string>

namespace ofishim::collective {

enum class Kind : uint8_t { barrier, broadcast, reduce, allgather, create };

constexpr ofishim::Call counted_as(Kind kind)
{
    using enum ofishim::Call;
    constexpr std::array calls{barrier, broadcast, reduce, allgather, allgather};
    return calls[static_cast<size_t>(kind)];
}

struct Call {
    uint64_t bytes = 0;
    int32_t root = 0;
    Kind kind = Kind::barrier;
    uint8_t type = 0;
    uint8_t op = 0;
    uint8_t unused = 0;

    bool operator==(const Call &) const = default;
};

// "a broadcast of 8 bytes from member 0". The call may be a peer's, and hold anything.
std::string describe(const Call &call);

} // namespace ofishim::collective
