// The route by messages: operations are packed into batches, which the target applies in order.
// A write is complete once it is packed or sent. A read leaves a note in the batch on where its
// reply goes.
#pragma once

#include "kernels/shape.hpp"
#include "rma/action.hpp"
#include "rma/operations.hpp"
#include "rma/records.hpp"

namespace ofishim {

class BatchRoute {
public:
    BatchRoute(Sender &sender, const RmaPeerStates &states, const Kernels &kernels,
               Operations &operations) noexcept
        : sender_(sender), states_(states), kernels_(kernels), operations_(operations)
    {
    }

    void transfer(Issue &issue, const Segment &segment, const Action &action,
                  const Block &block) const LOCKED;
    // Each piece must be small enough to fit a batch.
    void transfer(Issue &issue, const Segment &segment, const Action &action,
                  const PieceRun &run) const LOCKED;
    void fetch(Issue &issue, const Segment &segment, const Action &action, const Block &operands,
               const Block &previous) const LOCKED;
    void atomic(Issue &issue, const Segment &segment, uint64_t address, const Atomic &atomic,
                void *previous) const LOCKED;
    void compare_store(Issue &issue, const Segment &segment, uint64_t address, int64_t expected,
                       int64_t wanted) const LOCKED;

    // One small write, in two steps, of which only the first can wait.
    Message &batch_for_piece(ProgressLock &lock, Peer &peer, size_t width) const LOCKED
    {
        return sender_.batch(lock, peer, {sizeof(wire::PiecesRecord) + sizeof(uint64_t) + width});
    }
    void write_piece(Message &batch, const Segment &segment, const Action &action, uint64_t address,
                     const void *source, size_t width) const LOCKED;
    // False, having done nothing, unless the open batch ends in such puts and has room for another.
    [[gnu::always_inline]] bool try_continue_puts(const Segment &segment, uint64_t address,
                                                  const void *source,
                                                  size_t width) const noexcept LOCKED
    {
        Message *batch = sender_.open_batch(*segment.peer);
        if (batch == nullptr || batch->space_left().records < sizeof address + width ||
            !ends_in_pieces(*batch, segment, {Verb::put}, width)) {
            return false;
        }
        std::byte *entry = extend_pieces(*batch, width, 1);
        store(entry, address);
        move_bytes(entry + sizeof address, source, width);
        return true;
    }

    [[nodiscard]] bool has_unsent_reads(const Peer &peer) const noexcept LOCKED
    {
        const Message *batch = sender_.open_batch(peer);
        return batch != nullptr && batch->used.reply != 0;
    }
    // `data` is exactly as long as the notes expect. True if it says that the peer bars us.
    bool unpack_reply(wire::Bytes notes, wire::Bytes data) const noexcept LOCKED;

private:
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
               last->head.detail == wire::detail_of(action) && last->region == segment.region &&
               last->width == width;
    }
    // Lengthens that list, and returns where the new entries go: each an address, then its bytes.
    static std::byte *extend_pieces(Message &batch, size_t width, size_t count) noexcept
    {
        reinterpret_cast<wire::PiecesRecord *>(batch.last_record)->count +=
            static_cast<uint32_t>(count);
        return batch.extend(count * (sizeof(uint64_t) + width));
    }
    static std::byte *add_pieces(Message &batch, const Segment &segment, const Action &action,
                                 size_t width, size_t count);

    void write(Issue &issue, const Segment &segment, const Action &action,
               const Block &block) const LOCKED;
    void write(Issue &issue, const Segment &segment, const Action &action,
               const PieceRun &run) const LOCKED;
    void read(Issue &issue, const Segment &segment, const Block &block) const LOCKED;
    void read(Issue &issue, const Segment &segment, const PieceRun &run) const LOCKED;
    void note_written(const Segment &segment) const noexcept LOCKED;

    Sender &sender_;
    const RmaPeerStates &states_;
    const Kernels &kernels_;
    Operations &operations_;
};

} // namespace ofishim
