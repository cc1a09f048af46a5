// The messages between two contexts. Both ends are taken to have the same byte order.
//
// A batch is a Header, then the sender's address and a Fence if it is flagged so, then records,
// each starting at a multiple of 8. A reply is a Header, then what the records of one batch asked
// for; one that only acknowledges has any number of Refusals instead.
#pragma once

#include "base/clock.hpp"

#include <ofishim/status.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

namespace ofishim::wire {

constexpr uint8_t version = 7;

// The provider tag of batches and replies. Other tags are free for bulk data.
constexpr uint64_t tag = 0;

enum Flag : uint16_t {
    is_reply = 1,
    wants_ack = 2, // Acknowledge this batch at once.
    has_address = 4,
    disconnects = 8, // The last batch: its sender is closing. From a rail: it has ended.
    has_fence = 16,
    is_holding = 32, // The sender holds the receiver's stream, which may use the larger credit.
    is_probe = 64,   // It asks for a sign of life, which no rail can give in the receiver's place.
    is_from_rail = 128, // The rail gives this reply in the sender's place.
    leaves_rail = 256,  // The rail is lost. Those of the earlier batches that it had were empty.
};

// Batches are numbered by their position in the sender's stream, so that one number both orders
// them and counts credit.
struct Header {
    uint64_t to;          // The receiver's token, which only its peers know.
    uint64_t from;        // The sender's token.
    uint64_t position;    // Of this batch, or of the batch whose data this reply carries.
    uint64_t applied;     // The sender has applied the receiver's stream up to here.
    uint32_t refused;     // How many of the receiver's writes the sender has ever refused.
    uint32_t reply_bytes; // The data that a batch asks for.
    uint16_t version;
    uint16_t flags;
    uint32_t unused;
};

// In a ring, a batch that asks for nothing may have this in place of a Header, so that a small one
// fits a cache line. It weighs as much as with a Header. Its positions are the low halves of a
// Header's, and credit keeps them close to those that the receiver knows.
struct ShortHeader {
    uint64_t acknowledges; // 1, or 0 if `applied` says nothing. No token is either.
    uint64_t from;
    uint32_t position;
    uint32_t applied;
};

// The position near `known` that has this low half.
constexpr uint64_t widen(uint32_t low, uint64_t known)
{
    return known + static_cast<uint64_t>(static_cast<int32_t>(low - static_cast<uint32_t>(known)));
}

// This batch and those behind it wait while their receiver holds under `name`, for at most `bound`.
// With a name of 0 it waits for nothing, and at its arrival bounds the fences ahead of it.
struct Fence {
    uint64_t name = 0;
    Duration bound = Duration::max();
};

// Writes that were refused alike. Each is named once.
struct Refusal {
    uint64_t region;
    uint32_t status;
    uint32_t count;
};

// In a reply that only acknowledges.
constexpr uint64_t no_position = UINT64_MAX;

// How far a batch advances the stream. The constant bounds how many small ones are in flight.
constexpr uint64_t weight(size_t message_bytes)
{
    return message_bytes + 4096;
}

// A failure's status as a peer gave it, which may be anything.
constexpr ofishim_status refusal(uint64_t status)
{
    const bool known = status > OFISHIM_AGAIN && status <= OFISHIM_ERR_LOCK_LOST;
    return known ? static_cast<ofishim_status>(status) : OFISHIM_ERR_PEER;
}

enum class Family : uint8_t { rma, tagged, collective, watchdog };
constexpr size_t family_count = 4;

struct Record {
    uint32_t length; // With this head, without padding.
    Family family;
    uint8_t kind;    // The family's own.
    uint16_t detail; // The family's own.
};

constexpr size_t padded(size_t length)
{
    return (length + 7) & ~size_t{7};
}

using Bytes = std::span<const std::byte>;

// Copies a T off the front of `bytes`; false if they are too few.
template <class T> [[nodiscard]] bool take(Bytes &bytes, T &value) noexcept
{
    if (bytes.size() < sizeof value) return false;
    std::memcpy(&value, bytes.data(), sizeof value);
    bytes = bytes.subspan(sizeof value);
    return true;
}

// Passes `visit` the family and bytes of each. False if it had to stop at one that is not whole.
template <class Visit> bool for_each_record(Bytes records, Visit &&visit) noexcept
{
    while (!records.empty()) {
        Bytes peeked = records;
        Record head{};
        if (!take(peeked, head) || head.length < sizeof head || head.length > records.size())
            return false;
        visit(head.family, records.first(head.length));
        records = records.subspan(std::min(padded(head.length), records.size()));
    }
    return true;
}

} // namespace ofishim::wire
