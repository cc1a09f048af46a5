// The wire format of channels. A frame is one provider message, and holds one or more entries.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>

namespace ofishim::channel {

// Exchanged while connecting. The magic number also rejects a host of the other byte order.
struct Greeting {
    static constexpr uint32_t current = 0x6f666301;
    uint32_t magic = current;
    uint32_t max_message = 0;
};

// Providers may pad connection data.
inline std::optional<Greeting> read_greeting(std::span<const std::byte> bytes) noexcept
{
    Greeting greeting;
    if (bytes.size() < sizeof greeting) return std::nullopt;
    std::memcpy(&greeting, bytes.data(), sizeof greeting);
    return greeting.magic == Greeting::current ? std::optional(greeting) : std::nullopt;
}

// The header of an entry. It is aligned to its own size, and followed by `length` bytes.
struct Entry {
    // In a shutdown each end sends `disconnect` after its last message, and acknowledges the other
    // end's. An end that has received both knows that nothing was lost.
    enum Kind : uint32_t { message = 1, disconnect = 2, disconnect_ack = 3 };
    uint32_t length;
    Kind kind;
};

constexpr size_t entry_start(size_t end_of_last) noexcept
{
    return (end_of_last + sizeof(Entry) - 1) / sizeof(Entry) * sizeof(Entry);
}

struct ParsedEntry {
    Entry::Kind kind;
    std::span<const std::byte> body;
    size_t next; // The offset of the next entry. After the last, it is at or past the frame's end.
};

// Nothing if the entry at `offset` is malformed.
inline std::optional<ParsedEntry> read_entry(std::span<const std::byte> frame,
                                             size_t offset) noexcept
{
    Entry entry{};
    const size_t body = offset + sizeof entry;
    if (body > frame.size()) return std::nullopt;
    std::memcpy(&entry, &frame[offset], sizeof entry);
    if (entry.length > frame.size() - body || entry.kind < Entry::message ||
        entry.kind > Entry::disconnect_ack) {
        return std::nullopt;
    }
    return ParsedEntry{entry.kind, frame.subspan(body, entry.length),
                       entry_start(body + entry.length)};
}

constexpr size_t frame_size(size_t max_message) noexcept
{
    return sizeof(Entry) + max_message;
}

constexpr size_t largest_message(size_t largest_frame) noexcept
{
    return largest_frame - sizeof(Entry);
}

} // namespace ofishim::channel
