// Copies of bytes under 32-bit keys, in a log that forgets the oldest. A copy may vanish, and two
// things may share a key, so whoever uses a copy must check it.
#pragma once

#include "kernels/digest.hpp"
#include "memory/mapping.hpp"

#include <array>
#include <optional>

namespace ofishim {

class CopyLog {
public:
    static constexpr size_t chunk_bytes = size_t{2} << 20; // No copy is longer.
    static constexpr size_t largest = 128 * chunk_bytes;

    struct Entry {
        uint32_t key;
        uint32_t length;
        uint64_t position;
        Digest digest; // Zero until its user sets it.
    };

    // An entry is valid until the next change to the log, and so are its bytes unless pinned.
    [[nodiscard]] Entry *find(uint32_t key, size_t length) const noexcept;
    [[nodiscard]] std::byte *at(uint64_t position) const noexcept
    {
        return chunk_of(position)->memory->data() + position % chunk_bytes;
    }
    void pin(uint64_t position) const noexcept { ++chunk_of(position)->pins; }
    void unpin(uint64_t position) const noexcept { --chunk_of(position)->pins; }

    // Replaces the key's earlier copy. It keeps nothing if there is no memory.
    void add(uint32_t key, std::span<const std::byte> bytes) noexcept;
    // Gives back at once what is beyond this, as far as it is not pinned.
    void set_limit(size_t bytes) noexcept;

    [[nodiscard]] size_t limit() const noexcept { return limit_; }
    [[nodiscard]] size_t held() const noexcept { return held_; }
    [[nodiscard]] bool is_full() const noexcept { return held_ >= limit_; }

private:
    static constexpr size_t sets = size_t{1} << 15;
    static constexpr size_t ways = 4;
    static constexpr size_t most_chunks = largest / chunk_bytes;

    struct Chunk {
        std::optional<Mapping> memory;
        unsigned pins = 0;
    };

    [[nodiscard]] std::span<Entry, ways> set_of(uint32_t key) const noexcept;
    [[nodiscard]] Chunk *chunk_of(uint64_t position) const noexcept
    {
        return order_[position / chunk_bytes % most_chunks];
    }
    bool start_chunk();

    std::optional<Mapping> index_;
    std::array<Chunk, most_chunks> chunks_;
    std::array<Chunk *, most_chunks> order_{};
    size_t limit_ = 0;
    size_t held_ = 0;
    uint64_t start_ = chunk_bytes; // Of the oldest chunk. An unused entry lies before it.
    uint64_t end_ = chunk_bytes;
};

} // namespace ofishim
