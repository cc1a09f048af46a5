// One-sided requests as they lie in a batch. A record's `detail` is its type and operator.
//
// Each read and atomic asks for a 64-bit status, then its data. Accumulates arrive already scaled.
#pragma once

#include "kernels/digest.hpp"
#include "rma/action.hpp"
#include "transport/wire.hpp"

namespace ofishim::wire {

enum class Kind : uint8_t {
    put_block,
    get_block,
    add_block,
    put_pieces,
    get_pieces,
    add_pieces,
    fetch_add,
    swap,
    compare_swap,
    fetch_block,
    put_part,      // A put_block to a device, which need not land before the put's last block does.
    compare_store, // A compare_swap that asks for no reply.
    bar,           // Refuse all further requests of a rank that has lost a lock.
    get_if_changed,
    put_runs,
    get_runs,
    add_runs,
};

// Its rows follow, packed, unless it only reads.
struct BlockRecord {
    Record head;
    uint64_t region;
    uint64_t address;
    uint64_t stride;
    uint32_t width;
    uint32_t rows;
};

// A get whose reply is only the status `unchanged`, if its rows, packed, have this digest.
struct ConditionalRecord {
    BlockRecord block;
    uint64_t seed;
    Digest digest;
};

// Each piece follows as its address and, unless it is a get, its bytes.
struct PiecesRecord {
    Record head;
    uint64_t region;
    uint32_t width;
    uint32_t count;
};

// A RunList's slice. Its list follows and then, unless it is a get, its bytes.
struct RunsRecord {
    Record head;
    uint64_t region;
    uint64_t address;
    int64_t extent;
    uint32_t repeats;
    uint32_t bytes;
};

// A narrower word is the first bytes of `operand` and `expected`.
struct AtomicRecord {
    Record head;
    uint64_t region;
    uint64_t address;
    int64_t operand;
    int64_t expected;
};

// With a `detail` of 1, its receiver passes it on to the holder.
struct BarRecord {
    Record head;
    uint64_t holder; // Its token.
};

using ReplyStatus = uint64_t;
constexpr ReplyStatus unchanged = UINT64_MAX;

constexpr unsigned op_shift = 8;
constexpr unsigned type_mask = (1U << op_shift) - 1;

[[gnu::always_inline]] inline unsigned detail_of(const Action &action)
{
    return action.type | static_cast<unsigned>(action.op) << op_shift;
}

inline Record rma_head(Kind kind, unsigned detail, size_t length)
{
    return {static_cast<uint32_t>(length), Family::rma, static_cast<uint8_t>(kind),
            static_cast<uint16_t>(detail)};
}

} // namespace ofishim::wire
