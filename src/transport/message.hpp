// A batch or reply on its way out, or room for one on its way in.
#pragma once

#include "ofi/buffer.hpp"
#include "transport/peer.hpp"
#include "transport/wire.hpp"

namespace ofishim {

class Transport;

// Bytes in the three parts of a batch.
struct BatchSpace {
    size_t records = 0;
    size_t reply = 0; // What the records ask the peer to send back.
    size_t notes = 0; // Kept by the sender, to know where the reply goes.
};

struct Message : Posted {
    Message(Transport &owner, Endpoint *endpoint, BatchSpace limits)
        : transport(owner), buffer(endpoint, limits.records), capacity(limits),
          notes(limits.notes == 0 ? nullptr : new std::byte[limits.notes])
    {
    }

    [[nodiscard]] BatchSpace space_left() const noexcept
    {
        return {capacity.records - wire::padded(used.records), capacity.reply - used.reply,
                capacity.notes - used.notes};
    }
    [[nodiscard]] bool fits(BatchSpace need) const noexcept
    {
        const BatchSpace left = space_left();
        return need.records <= left.records && need.reply <= left.reply && need.notes <= left.notes;
    }

    [[nodiscard]] std::byte *next_record() const noexcept
    {
        return buffer.data() + wire::padded(used.records);
    }
    // Starts a record with `head`, whose first member is a wire::Record giving the whole length,
    // and returns where the rest goes.
    template <class Head> std::byte *add(const Head &head) noexcept
    {
        const size_t start = wire::padded(used.records);
        std::memset(buffer.data() + used.records, 0, start - used.records);
        std::memcpy(buffer.data() + start, &head, sizeof head);
        last_record = reinterpret_cast<wire::Record *>(buffer.data() + start);
        used.records = start + last_record->length;
        return buffer.data() + start + sizeof head;
    }

    // Likewise for one that a peer which has gone does not miss, so that nobody waits for it.
    template <class Head> void add_dispensable(const Head &head) noexcept
    {
        const bool was_empty = last_record == nullptr;
        add(head);
        if (was_empty) last_record = nullptr;
    }

    // Lengthens the last record, and returns where the new bytes go.
    std::byte *extend(size_t bytes) noexcept
    {
        last_record->length += static_cast<uint32_t>(bytes);
        used.records += bytes;
        return buffer.data() + used.records - bytes;
    }

    // Ends the last record with the caller's own bytes, which are sent from where they are. A batch
    // can do so once. Handler::on_zero_copy_done() gets `id` when the provider is done with them.
    void add_zero_copy(std::span<std::byte> bytes, uint64_t id) noexcept
    {
        zero_copy = {bytes, used.records, id, last_record->family};
        extend(bytes.size());
    }
    [[nodiscard]] bool has_zero_copy() const noexcept { return !zero_copy.bytes.empty(); }

    // Asks for `reply_bytes` back, and returns room for `note_bytes` about them.
    std::byte *expect(size_t reply_bytes, size_t note_bytes) noexcept
    {
        used.reply += reply_bytes;
        used.notes += note_bytes;
        return notes.get() + used.notes - note_bytes;
    }

    [[nodiscard]] wire::Header &header() const noexcept
    {
        return *reinterpret_cast<wire::Header *>(buffer.data());
    }

    Transport &transport;
    Buffer buffer;
    BatchSpace capacity;
    BatchSpace used; // `records` counts from the start of the header.
    std::unique_ptr<std::byte[]> notes;
    std::vector<std::byte> early_reply; // One that overtook an earlier batch's.
    wire::Record *last_record = nullptr;
    struct ZeroCopy {
        std::span<std::byte> bytes;
        size_t offset = 0; // Of the gap that they leave in `buffer`.
        uint64_t id = 0;
        wire::Family family{};
    } zero_copy;
    Peer *peer = nullptr;
    Peer *hop = nullptr; // Whom it was posted to: the peer, or a rail.
    Message *next = nullptr;
    unsigned holds = 0; // One until the provider is done with it, one until its reply has come.
};

// The data that a batch asked for, filled in by the handlers that apply its records.
class Reply {
public:
    explicit Reply(std::span<std::byte> room) : room_(room) {}

    // Null if the batch asked for less than its records need.
    std::byte *claim(size_t bytes) noexcept
    {
        if (bytes > room_.size() - used_) return nullptr;
        used_ += bytes;
        return room_.data() + used_ - bytes;
    }
    // The last of the bytes that were claimed, and giving them back.
    [[nodiscard]] std::span<std::byte> last(size_t bytes) const noexcept
    {
        return room_.first(used_).last(bytes);
    }
    void drop_last(size_t bytes) noexcept { used_ -= bytes; }
    [[nodiscard]] size_t used() const noexcept { return used_; }

    // The last bytes that were claimed are not filled in, and lie at `source` for now. A reply to a
    // neighbour goes from there straight to its ring.
    void borrow(std::span<std::byte> source) noexcept { borrowed_ = source; }
    [[nodiscard]] std::span<std::byte> borrowed() const noexcept { return borrowed_; }
    // Fills them in, as must be done before anything can change them.
    void settle() noexcept
    {
        if (!borrowed_.empty())
            std::memcpy(last(borrowed_.size()).data(), borrowed_.data(), borrowed_.size());
        borrowed_ = {};
    }

private:
    std::span<std::byte> borrowed_;
    std::span<std::byte> room_;
    size_t used_ = 0;
};

} // namespace ofishim
