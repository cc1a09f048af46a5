// What a rank is doing, kept where `ofishim status` can read it without the rank's help: in a
// memory file that only its descriptor in /proc leads to, which the kernel opens to nobody but the
// same user. The tool shares this header, and nothing else, with the library.
#pragma once

#include "base/call.hpp"
#include "base/clock.hpp"

#include <algorithm>
#include <atomic>
#include <optional>

namespace ofishim {

constexpr int unknown_peer = -1;

// Why a thread waits.
struct WaitReason {
    Call call;
    int peer = unknown_peer;
};

struct CurrentWait : WaitReason {
    Instant since;
};

struct StatusRecord {
    static constexpr const char *file_name = "ofishim-status";
    static constexpr uint64_t current_format = 1; // Raise it when a member changes.

    using Name = std::array<char, 72>;
    // Both are zero while the slot is free. Threads beyond the last slot wait unseen.
    struct Slot {
        std::atomic<uint64_t> reason;
        std::atomic<Instant> since;
    };

    static uint64_t pack(WaitReason reason) noexcept
    {
        return uint64_t{static_cast<uint32_t>(reason.peer)} << 32U |
               (static_cast<uint64_t>(reason.call) + 1);
    }

    // Where waits nest, the outer one names the call, and an inner one may know the peer.
    [[nodiscard]] std::optional<CurrentWait> longest_wait() const noexcept
    {
        std::optional<CurrentWait> longest;
        int any_peer = unknown_peer;
        for (const Slot &slot : waits) {
            const Instant since = slot.since.load(std::memory_order_acquire);
            const uint64_t reason = slot.reason.load(std::memory_order_relaxed);
            const uint32_t call = static_cast<uint32_t>(reason) - 1;
            if (since == Instant{} || call >= call_kinds.size()) continue;
            const auto peer = static_cast<int>(reason >> 32U);
            any_peer = std::max(any_peer, peer);
            if (!longest || since < longest->since)
                longest = CurrentWait{{static_cast<Call>(call), peer}, since};
        }
        if (longest && longest->peer < 0) longest->peer = any_peer;
        return longest;
    }

    // Reading the clock would slow a fast barrier, so the next tick does that.
    void note_synchronisation() noexcept { synchronised.store(true, std::memory_order_relaxed); }
    void tick(Instant now) noexcept
    {
        if (synchronised.exchange(false, std::memory_order_relaxed)) synchronised_at = now;
        ticked_at = now;
    }
    // When the rank last waited for other ranks' programs, give or take a tick.
    [[nodiscard]] Instant computing_since() const noexcept
    {
        return synchronised ? ticked_at : synchronised_at;
    }

    std::atomic<uint64_t> format; // Zero until the members up to `host` are set.
    int process;                  // As the process knows itself; a forked child has another.
    int rank;
    int size;
    int host_count; // Zero, and `job` empty, until the ranks have met.
    Instant opened_at;
    Name program;
    Name host;
    Name job;

    // Written at each tick of the progress engine.
    Instant ticked_at;
    Instant synchronised_at;
    int named_peer;  // The latest that was waited for through a tick,
    Name named_host; // and its host.

    std::atomic<bool> synchronised;
    std::array<Slot, 8> waits;
};

// A wait's entry in the record, from the first show() until it is destroyed.
class ShownWait {
public:
    ShownWait() = default;
    ShownWait(StatusRecord &record, WaitReason reason) noexcept
    {
        show(record, reason, Clock::now());
    }
    ShownWait(const ShownWait &) = delete;
    ShownWait &operator=(const ShownWait &) = delete;
    ~ShownWait()
    {
        if (slot_ == nullptr) [[likely]]
            return;
        slot_->since.store({}, std::memory_order_relaxed);
        slot_->reason.store(0, std::memory_order_release);
    }

    // A later call changes only the reason.
    void show(StatusRecord &record, WaitReason reason, Instant since) noexcept
    {
        const uint64_t packed = StatusRecord::pack(reason);
        if (slot_ != nullptr) return slot_->reason.store(packed, std::memory_order_relaxed);
        for (StatusRecord::Slot &slot : record.waits) {
            if (uint64_t free = 0; !slot.reason.compare_exchange_strong(free, packed)) continue;
            slot.since.store(since, std::memory_order_release);
            slot_ = &slot;
            return;
        }
    }

private:
    StatusRecord::Slot *slot_ = nullptr;
};

} // namespace ofishim
