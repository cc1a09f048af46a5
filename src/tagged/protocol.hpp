// The records of tagged messages.
//
// A short message travels Whole. A long one is an Offer; once a receive has matched it, the
// receiver asks for it a stretch at a time with Grants. A stretch comes as one provider message on
// the grant's private tag, or, if the grant has none, in Stretch records.
#pragma once

#include "transport/wire.hpp"

namespace ofishim::tagged {

enum class Kind : uint8_t { whole, offer, grant, stretch, credit };

// Followed by the message.
struct Whole {
    static constexpr Kind kind = Kind::whole;
    wire::Record record;
    uint64_t tag;
};

struct Offer {
    static constexpr Kind kind = Kind::offer;
    wire::Record record; // `detail` is 1 if the provider can send from where the bytes lie.
    uint64_t tag;
    uint64_t length;
    uint64_t send;
};

struct Grant {
    static constexpr Kind kind = Kind::grant;
    wire::Record record; // `detail` is 1 in the last grant of a message.
    uint64_t send;
    uint64_t receive;
    uint64_t length;
    uint64_t private_tag; // wire::tag for none.
};

// Followed by the next bytes of the message.
struct Stretch {
    static constexpr Kind kind = Kind::stretch;
    wire::Record record;
    uint64_t receive;
};

struct Credit {
    static constexpr Kind kind = Kind::credit;
    wire::Record record;
    uint64_t matched; // The cost of all messages that receives have taken.
};

template <class Head> wire::Record record_of(size_t payload = 0, bool detail = false) noexcept
{
    return {static_cast<uint32_t>(sizeof(Head) + payload), wire::Family::tagged,
            static_cast<uint8_t>(Head::kind), detail};
}

// A sender's unmatched messages never cost their receiver more than this.
constexpr uint64_t allowance = uint64_t{1} << 20;

constexpr uint64_t cost(size_t bytes_carried) noexcept
{
    return bytes_carried + 128;
}

} // namespace ofishim::tagged
