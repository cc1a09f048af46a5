// A queue of messages in shared memory, from one process to one other. Zeroed memory is an empty
// ring, and neither end ever holds a lock, so either may die at any time.
#pragma once

#include "transport/wire.hpp"

#include <array>
#include <atomic>

namespace ofishim {

class Ring {
public:
    static constexpr size_t bytes = size_t{256} << 10; // Of the whole object.
    // An empty ring has room for this wherever its ends are.
    static constexpr size_t longest_message = bytes / 2 - 256;

    // The sender's. `fill` writes `length` bytes, which is not 0. False if there is no room yet.
    template <class Fill> bool try_push(size_t length, Fill &&fill) noexcept
    {
        uint64_t tail = tail_.load(std::memory_order_relaxed);
        const uint64_t used = tail - head_.load(std::memory_order_acquire);
        const size_t need = entry_bytes(length);
        size_t offset = tail % capacity;
        // Starting over early keeps a ring with little traffic on its first pages.
        const bool wraps =
            offset + need > capacity || (used == 0 && offset >= std::max(need, page));
        const size_t skipped = wraps ? capacity - offset : 0;
        if (used + skipped + need > capacity) return false;
        if (wraps) {
            set_length(offset, 0);
            tail += skipped;
            offset = 0;
        }
        set_length(offset, length);
        fill(&data_[offset + sizeof(uint64_t)]);
        tail_.store(tail + need, std::memory_order_release);
        return true;
    }

    // The receiver's. Passes `take` each message that is there now, where it lies.
    template <class Take> size_t drain(Take &&take) noexcept
    {
        const uint64_t tail = tail_.load(std::memory_order_acquire);
        size_t count = 0;
        for (uint64_t head = head_.load(std::memory_order_relaxed); head < tail;) {
            const size_t offset = head % capacity;
            uint64_t length = 0;
            std::memcpy(&length, &data_[offset], sizeof length);
            // A stray store by the sender's application must not lead us outside the ring.
            if (length == 0 || length > capacity - offset - sizeof length) {
                head += capacity - offset;
            } else {
                take(wire::Bytes(&data_[offset + sizeof length], length));
                head += entry_bytes(length);
                ++count;
            }
            head_.store(head, std::memory_order_release);
        }
        return count;
    }

private:
    static constexpr size_t cache_line = 64;
    static constexpr size_t page = 4096;
    static constexpr size_t capacity = bytes - 2 * cache_line;

    // An entry is a length and that many bytes. A length of 0 leads back to the start.
    static constexpr size_t entry_bytes(size_t length) noexcept
    {
        return (sizeof(uint64_t) + length + cache_line - 1) / cache_line * cache_line;
    }
    void set_length(size_t offset, uint64_t length) noexcept
    {
        std::memcpy(&data_[offset], &length, sizeof length);
    }

    alignas(cache_line) std::atomic<uint64_t> tail_;
    alignas(cache_line) std::atomic<uint64_t> head_;
    alignas(cache_line) std::array<std::byte, capacity> data_;
};

static_assert(sizeof(Ring) == Ring::bytes);

} // namespace ofishim
