// A queue of messages in shared memory, from one process to one other. Zeroed memory is an empty
// ring, and neither end ever holds a lock, so either may die at any time.
//
// The receiver watches the next entry's length, so a short message moves only its own cache lines.
#pragma once

#include "base/relax.hpp"
#include "transport/wire.hpp"

#include <array>
#include <atomic>

namespace ofishim {

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): each end has its own cache lines
class Ring {
public:
    static constexpr size_t bytes = size_t{256} << 10; // Of the whole object.
    // An empty ring has room for this wherever its ends are.
    static constexpr size_t longest_message = bytes / 2 - 384;

    // The sender's. `fill` writes `length` bytes, which is not 0. False if there is no room yet.
    template <class Fill> bool try_push(size_t length, Fill &&fill) noexcept
    {
        const size_t need = entry_bytes(length);
        const size_t room = need + cache_line; // For the next entry's length too.
        const size_t offset = tail_ % capacity;
        bool wraps = offset + need > capacity;
        if (wraps || (offset % page + need >= page && tail_ >= next_look_) ||
            tail_ - known_head_ + room > capacity) {
            known_head_ = head_.load(std::memory_order_acquire);
            if (tail_ - known_head_ > page / 2) next_look_ = tail_ + 8 * page; // It is a stream.
            // Starting over early keeps a ring with little traffic on its first pages.
            wraps = wraps || (known_head_ == tail_ && offset >= room && offset + need >= page);
        }
        const uint64_t start = wraps ? tail_ + capacity - offset : tail_;
        if (start - known_head_ + room > capacity) return false;
        if (wraps || start + need >= cleared_) {
            length_at(start + need).store(0, std::memory_order_relaxed);
            cleared_ = start + need + cache_line;
        }
        fill(&data_[start % capacity + sizeof(uint64_t)]);
        length_at(start).store(length, std::memory_order_release);
        if (wraps) length_at(tail_).store(wrap, std::memory_order_release);
        tail_ = start + need;
        if (need <= 2 * cache_line && cleared_ - tail_ <= 2 * cache_line) clear_ahead();
        // The next message is likely to be as long. Its first line is the one that is watched.
        for (size_t line = cache_line; need <= page && line < need; line += cache_line)
            prefetch_for_write(&data_[(tail_ + line) % capacity]);
        return true;
    }

    // The rest is the receiver's.
    [[nodiscard]] bool has_message() noexcept
    {
        return next_length(head_.load(std::memory_order_relaxed)) != 0;
    }
    // Passes `take` each message that is there now, where it lies, and perhaps some later ones, up
    // to `most` in all.
    template <class Take> size_t drain(Take &&take, size_t most = SIZE_MAX) noexcept
    {
        const uint64_t first = head_.load(std::memory_order_relaxed);
        size_t count = 0;
        for (uint64_t head = first; head - first < capacity && count < most;) {
            const uint64_t length = next_length(head);
            if (length == 0) break;
            if (length == wrap) {
                head += capacity - head % capacity;
            } else {
                take(wire::Bytes(&data_[head % capacity + sizeof length], length));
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
    static constexpr size_t capacity = bytes - 4 * cache_line;

    // An entry is a length and that many bytes. The length after the last one is 0.
    static constexpr uint64_t wrap = UINT64_MAX; // A length that leads back to the start.
    static constexpr size_t entry_bytes(size_t length) noexcept
    {
        return (sizeof(uint64_t) + length + cache_line - 1) / cache_line * cache_line;
    }
    std::atomic_ref<uint64_t> length_at(uint64_t position) noexcept
    {
        return std::atomic_ref(reinterpret_cast<uint64_t &>(data_[position % capacity]));
    }
    // Then the next short messages need not wait for a second line, and find their own at hand.
    void clear_ahead() noexcept
    {
        const uint64_t end = std::min(tail_ + 16 * cache_line, known_head_ + capacity);
        for (; cleared_ < end && cleared_ % capacity % page != 0; cleared_ += cache_line)
            length_at(cleared_).store(0, std::memory_order_relaxed);
    }
    // A stray store by the sender's application must not lead us outside the ring.
    uint64_t next_length(uint64_t head) noexcept
    {
        const uint64_t length = length_at(head).load(std::memory_order_acquire);
        return length == wrap || length <= capacity - head % capacity - sizeof length ? length : 0;
    }

    alignas(cache_line) uint64_t tail_;
    uint64_t known_head_; // The sender's copy, which spares it the receiver's cache line.
    uint64_t next_look_;  // Until here, the head is read only for lack of room.
    uint64_t cleared_;    // Each line from the tail up to here begins with a length of 0.
    alignas(2 * cache_line) std::atomic<uint64_t> head_; // Processors fetch lines in pairs.
    alignas(2 * cache_line) std::array<std::byte, capacity> data_;
};

static_assert(sizeof(Ring) == Ring::bytes);

} // namespace ofishim
