// The records of tagged messages.
//
// A short message travels Eager. A long one makes a rendezvous: it starts as a ReadyToSend, and
// once a receive has matched that, the receiver asks for a chunk at a time with ClearToSend. A
// chunk comes as one provider message on a private tag, or, if none was given, in Chunk records.
#pragma once

#include "transport/wire.hpp"

namespace ofishim::tagged {

enum class Kind : uint8_t { eager, ready_to_send, clear_to_send, chunk, credit };

// Followed by the message.
struct Eager {
    static constexpr Kind kind = Kind::eager;
    wire::Record record;
    uint64_t tag;
};

struct ReadyToSend {
    static constexpr Kind kind = Kind::ready_to_send;
    wire::Record record; // `detail` is 1 if the provider can send from where the bytes lie.
    uint64_t tag;
    uint64_t length;
    uint64_t send;
};

struct ClearToSend {
    static constexpr Kind kind = Kind::clear_to_send;
    wire::Record record; // `detail` is 1 for the last chunk of a message.
    uint64_t send;
    uint64_t receive;
    uint64_t length;
    uint64_t private_tag; // wire::tag for none.
};

// Followed by the next bytes of the message.
struct Chunk {
    static constexpr Kind kind = Kind::chunk;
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

// A sender's unexpected messages never cost their receiver more than this.
constexpr uint64_t allowance = uint64_t{1} << 20;

constexpr uint64_t cost(size_t bytes_carried) noexcept
{
    return bytes_carried + 128;
}

} // namespace ofishim::tagged
