// Copies of bytes under 32-bit keys, in a log that forgets the oldest. A copy may vanish, and two
// things may share a key, so whoever uses a copy must check it.
#pragma once

#include "kernels/digest.hpp"
#include "memory/mapping.hpp"

#include <deque>
#include <memory>
#include <optional>

namespace ofishim {

class CopyLog {
public:
    static constexpr size_t chunk_bytes = size_t{2} << 20; // No copy is longer.

    struct Entry {
        uint32_t key;
        uint32_t length;
        uint64_t position;
        Digest digest; // Zero until its user sets it.
    };

    // Each entry, and its bytes, is valid until the next change to the log.
    [[nodiscard]] Entry *find(uint32_t key, size_t length) const noexcept;
    [[nodiscard]] std::span<const std::byte> bytes_of(const Entry &entry) const noexcept;

    // Replaces the key's earlier copy. It keeps nothing if there is no memory.
    void add(uint32_t key, std::span<const std::byte> bytes) noexcept;
    // Gives back at once what is beyond this.
    void set_limit(size_t bytes) noexcept;

    [[nodiscard]] size_t held() const noexcept { return chunks_.size() * chunk_bytes; }
    [[nodiscard]] bool is_full() const noexcept { return chunks_.size() >= most_chunks_; }

private:
    static constexpr size_t sets = size_t{1} << 15;
    static constexpr size_t ways = 4;

    [[nodiscard]] std::span<Entry, ways> set_of(uint32_t key) const noexcept;
    [[nodiscard]] std::byte *at(uint64_t position) const noexcept;
    void start_chunk();

    std::optional<Mapping> index_;
    std::deque<std::unique_ptr<Mapping>> chunks_;
    size_t most_chunks_ = 0;
    uint64_t start_ = chunk_bytes; // Of the oldest chunk. An unused entry lies before it.
    uint64_t end_ = chunk_bytes;
};

} // namespace ofishim
