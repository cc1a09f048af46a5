// The route by messages: operations are packed into batches, which the target applies in order.
// A write is complete once it is packed or sent. A read leaves a note in the batch on where its
// reply goes.
#pragma once

#include "rma/records.hpp"
#include "rma/repeated_gets.hpp"
#include "rma/route.hpp"

#include <list>

namespace ofishim {

class BatchRoute final : public Route {
public:
    // Up to this width, listed rows and lone writes are pieces, which share a record.
    static constexpr size_t widest_piece = 256;

    BatchRoute(Transport &transport, const Kernels &kernels, Tickets &tickets,
               RepeatedGets &repeats) noexcept
        : transport_(transport), sender_(transport.sender()), kernels_(kernels), tickets_(tickets),
          repeats_(repeats)
    {
    }

    RouteKind start(Operation &operation, Submission *submission) override;

    // Whether a get's slices could be asked for as batches come free, so that its caller waits for
    // no credit.
    [[nodiscard]] static bool may_postpone(Transport &transport,
                                           const Operation &operation) noexcept
    {
        return operation.has_one_block() && transport.progress().has_thread();
    }
    // Whether it is a long get that goes so even if no copies are kept.
    [[nodiscard]] static bool streams(Transport &transport, const Operation &operation) noexcept
    {
        return operation.bytes > transport.sender().batch_capacity().reply &&
               operation.action.verb == Verb::get && may_postpone(transport, operation) &&
               transport.sender().streams() && !operation.segment->on_device;
    }
    // Goes on with such gets: from one peer, which has just replied, or from all. True if one is
    // left that no reply will move.
    bool resume(const Peer *peer) noexcept LOCKED;

    // False, having done nothing, unless the open batch ends in such writes and has room for one.
    [[gnu::always_inline]] bool try_extend_record(const Segment &segment, const Action &action,
                                                  const Block &row) const noexcept LOCKED
    {
        Message *batch = sender_.open_batch(*segment.peer);
        if (batch == nullptr || batch->space_left().records < sizeof row.remote + row.width ||
            !ends_in_pieces(*batch, segment, action, row.width)) {
            return false;
        }
        pack_piece(extend_pieces(*batch, row.width, 1), action, row);
        return true;
    }
    // Likewise after small writes of any other width, action or region. It takes copies, so that
    // its caller can keep the originals in registers.
    bool try_add_record(const Segment &segment, Action action, Block row) const noexcept LOCKED;

    [[nodiscard]] bool has_unsent_reads(const Peer &peer) const noexcept LOCKED
    {
        const Message *batch = sender_.open_batch(peer);
        return batch != nullptr && batch->used.reply != 0;
    }
    enum class Answer : uint8_t { whole, bars_us, malformed };
    Answer unpack_reply(wire::Bytes notes, wire::Bytes data) const noexcept LOCKED;

private:
    // A block that is cut alike each time, so that copies of its slices are found again.
    struct SlicedGet {
        Peer *peer;
        RmaPeerState *state;
        uint64_t region;
        Slicer rest;
        ofishim_ticket ticket;
        bool keeps_copies;
        bool gives_way; // It leaves some batches for other operations.
    };

    [[gnu::always_inline]] static wire::Kind pieces_kind(const Action &action) noexcept
    {
        return action.verb == Verb::put ? wire::Kind::put_pieces : wire::Kind::add_pieces;
    }
    // Whether the batch's last record is a list of such pieces.
    [[gnu::always_inline]] static bool ends_in_pieces(const Message &batch, const Segment &segment,
                                                      const Action &action, size_t width) noexcept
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
    [[gnu::always_inline]] void pack_piece(std::byte *entry, const Action &action,
                                           const Block &row) const noexcept
    {
        store(entry, row.remote);
        std::byte *data = entry + sizeof row.remote;
        if (action.scale == nullptr) return move_bytes(data, row.local, row.width);
        action.packer(kernels_)(Places::spaced(data, 0), row.local_places(), row.width, 1,
                                action.scale);
    }

    void write(Submission &submission, const Segment &segment, const Action &action,
               const Block &block) const LOCKED;
    void write_pieces(Submission &submission, const Segment &segment, const Action &action,
                      const Block &block) const LOCKED;
    void read(Submission &submission, const Segment &segment, const Action &action,
              const Block &block) const LOCKED;
    void read_in_slices(Submission &submission, const Operation &operation) LOCKED;
    bool send_slices(SlicedGet &get) const noexcept LOCKED;
    void postpone(const SlicedGet &get) LOCKED;
    void read_pieces(Submission &submission, const Segment &segment,
                     const Block &block) const LOCKED;
    void write_runs(Submission &submission, const Operation &operation) const LOCKED;
    void read_runs(Submission &submission, const Operation &operation) const LOCKED;
    void atomic(Submission &submission, const Operation &operation, const Block &word) const LOCKED;
    void note_written(const Submission &submission) const noexcept LOCKED;

    Transport &transport_;
    Sender &sender_;
    const Kernels &kernels_;
    Tickets &tickets_;
    RepeatedGets &repeats_;
    std::list<SlicedGet> postponed_ GUARDED; // Each has a ticket, which bounds them.
    std::list<SlicedGet> spare_ GUARDED;     // Entries to use again.
};

} // namespace ofishim
