// Copies of what this rank has fetched from other hosts. A get that repeats carries its copy's
// digest, and the target answers "the same" or sends the data. No copy is trusted without asking.
//
// Keeping copies is paid for from an account, which the bytes that they spare fill again. So gets
// that never repeat soon leave only a sample.
#pragma once

#include "memory/copy_log.hpp"
#include "memory/system.hpp"
#include "rma/operation.hpp"
#include "transport/transport.hpp"

namespace ofishim {

class RepeatedGets {
public:
    RepeatedGets(Transport &transport, Use use, size_t ranks_on_host);

    // Whether the operation should go in batches, as slices of the lengths that `longest_slice`
    // gives, which are then the same each time.
    [[nodiscard]] bool suits(const Operation &operation) const noexcept LOCKED
    {
        return free_memory_ && operation.block.bytes() >= shortest &&
               (operation.listed == nullptr || operation.listed->mean_run >= shortest) &&
               is_wanted(operation);
    }
    [[nodiscard]] size_t longest_slice() const noexcept { return longest_slice_; }
    [[nodiscard]] uint64_t seed() const noexcept { return seed_; }
    // Never 0.
    [[nodiscard]] uint32_t key_of(const Peer &peer, const Block &slice) const noexcept;

    // It stays until it is released.
    struct Copy {
        uint64_t position; // Never 0.
        Digest digest;
    };
    std::optional<Copy> hold(uint32_t key, size_t length) noexcept LOCKED;
    void release(uint64_t position) noexcept LOCKED
    {
        if (position != 0) log_.unpin(position);
    }
    // For the two answers of a target. The first gives the copy's bytes.
    const std::byte *confirm(uint64_t position, size_t length) noexcept LOCKED;
    void keep(uint32_t key, wire::Bytes data) noexcept LOCKED;

    void give_back() noexcept LOCKED;
    void on_tick() noexcept LOCKED;

private:
    static constexpr size_t shortest = 1024;

    [[nodiscard]] bool is_wanted(const Operation &operation) const noexcept LOCKED;
    [[nodiscard]] bool is_sampled(uint32_t key) const noexcept LOCKED;
    void review_limit() noexcept LOCKED;

    Transport &transport_;
    const size_t ranks_on_host_;
    const size_t longest_slice_;
    const uint64_t seed_;
    std::optional<FreeMemory> free_memory_; // Empty if no copies are kept.
    CopyLog log_ GUARDED;
    int64_t account_ GUARDED;
    uint32_t sample_ GUARDED = 0;
    Instant next_review_ GUARDED{};
};

} // namespace ofishim
