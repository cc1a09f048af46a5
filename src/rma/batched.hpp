// The route by messages: operations are packed into batches, which the target applies in order.
// Writes are complete once packed or sent; reads leave notes in the batch on where their answers
// go.
#pragma once

#include "kernels/shape.hpp"
#include "rma/action.hpp"
#include "rma/operations.hpp"
#include "rma/records.hpp"

namespace ofishim {

class BatchRoute {
public:
    // Up to this width a lone row travels as a piece, sharing a record with its like.
    static constexpr size_t piece_bytes = 256;

    BatchRoute(const Kernels &kernels, Operations &operations) noexcept
        : kernels_(kernels), operations_(operations)
    {
    }

    void write(ProgressLock &turn, Operations::Issue &issue, Segment &segment, const Action &action,
               const Block &block) const;
    void write(ProgressLock &turn, Operations::Issue &issue, Segment &segment, const Action &action,
               const PieceRun &run) const;
    static Message &room_for_piece(ProgressLock &turn, Peer &link, size_t width)
    {
        return turn.batch(link, {sizeof(wire::PiecesRecord) + sizeof(uint64_t) + width});
    }
    void write_piece(Message &batch, Segment &segment, const Action &action, uint64_t address,
                     const void *source, size_t width) const;

    static wire::Kind pieces_kind(const Action &action) noexcept
    {
        return action.verb == Verb::put ? wire::Kind::put_pieces : wire::Kind::add_pieces;
    }
    // Whether the batch's last record is a list of such pieces.
    static bool ends_in_pieces(const Message &batch, const Segment &segment, const Action &action,
                               size_t width) noexcept
    {
        const auto *last = reinterpret_cast<const wire::PiecesRecord *>(batch.last_record);
        return last != nullptr && last->head.family == wire::Family::rma &&
               last->head.kind == static_cast<uint8_t>(pieces_kind(action)) &&
               last->head.detail == action.type && last->region == segment.region &&
               last->width == width;
    }
    // Lengthens that list, and returns where the new entries go: each an address, then its bytes.
    static std::byte *extend_pieces(Message &batch, size_t width, size_t count) noexcept
    {
        reinterpret_cast<wire::PiecesRecord *>(batch.last_record)->count +=
            static_cast<uint32_t>(count);
        return batch.extend(count * (sizeof(uint64_t) + width));
    }

    static void read(ProgressLock &turn, Operations::Issue &issue, const Segment &segment,
                     const Block &block);
    static void read(ProgressLock &turn, Operations::Issue &issue, const Segment &segment,
                     const PieceRun &run);
    static void atomic(ProgressLock &turn, Operations::Issue &issue, const Segment &segment,
                       uint64_t address, const Atomic &atomic, void *previous);

    // `data` is exactly as long as the notes expect.
    void answered(wire::Bytes notes, wire::Bytes data) const noexcept;

private:
    const Kernels &kernels_;
    Operations &operations_;
};

} // namespace ofishim
