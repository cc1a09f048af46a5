// A batch or answer on its way out, or room for one on its way in.
#pragma once

#include "ofi/buffer.hpp"
#include "transport/peer.hpp"
#include "transport/wire.hpp"

namespace ofishim {

class Transport;

// Bytes in the three parts of a batch.
struct Room {
    size_t records = 0;
    size_t answer = 0; // What the records ask the peer to send back.
    size_t notes = 0;  // Kept by the sender, to know where the answer goes.
};

struct Message : Posted {
    Message(Transport &owner, Endpoint &endpoint, Room limits)
        : transport(owner), buffer(endpoint, limits.records), capacity(limits),
          notes(limits.notes == 0 ? nullptr : new std::byte[limits.notes])
    {
    }

    [[nodiscard]] Room room() const noexcept
    {
        return {capacity.records - wire::padded(used.records), capacity.answer - used.answer,
                capacity.notes - used.notes};
    }
    [[nodiscard]] bool fits(Room need) const noexcept
    {
        const Room left = room();
        return need.records <= left.records && need.answer <= left.answer &&
               need.notes <= left.notes;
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

    // Lengthens the last record, and returns where the new bytes go.
    std::byte *extend(size_t bytes) noexcept
    {
        last_record->length += static_cast<uint32_t>(bytes);
        used.records += bytes;
        return buffer.data() + used.records - bytes;
    }

    // Ends the last record with the caller's own bytes, which are sent from where they are. A batch
    // can borrow once. The record's Service::returned() gets `receipt` when the provider is done.
    void borrow(std::span<std::byte> bytes, uint64_t receipt) noexcept
    {
        loan = {bytes, used.records, receipt, last_record->family};
        extend(bytes.size());
    }
    [[nodiscard]] bool has_borrowed() const noexcept { return !loan.bytes.empty(); }

    // Asks for `answer_bytes` back, and returns room for `note_bytes` about them.
    std::byte *expect(size_t answer_bytes, size_t note_bytes) noexcept
    {
        used.answer += answer_bytes;
        used.notes += note_bytes;
        return notes.get() + used.notes - note_bytes;
    }

    [[nodiscard]] wire::Header &header() const noexcept
    {
        return *reinterpret_cast<wire::Header *>(buffer.data());
    }

    Transport &transport;
    Buffer buffer;
    Room capacity;
    Room used; // `records` counts from the start of the header.
    std::unique_ptr<std::byte[]> notes;
    std::vector<std::byte> early_answer; // One that overtook an earlier batch's.
    wire::Record *last_record = nullptr;
    struct Loan {
        std::span<std::byte> bytes;
        size_t offset = 0; // Of the gap that they leave in `buffer`.
        uint64_t receipt = 0;
        wire::Family family{};
    } loan;
    Peer *link = nullptr;
    Message *next = nullptr;
    unsigned holds = 0; // One until the provider is done with it, one until it is answered.
};

// The data that a batch asked for, filled in by the services that apply its records.
class Answer {
public:
    explicit Answer(std::span<std::byte> room) : room_(room) {}

    // Null if the batch asked for less than its records need.
    std::byte *claim(size_t bytes) noexcept
    {
        if (bytes > room_.size() - used_) return nullptr;
        used_ += bytes;
        return room_.data() + used_ - bytes;
    }
    [[nodiscard]] size_t used() const noexcept { return used_; }

private:
    std::span<std::byte> room_;
    size_t used_ = 0;
};

} // namespace ofishim
