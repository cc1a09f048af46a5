// How a lock is taken and released with atomics on its words. A lock is a word that names its
// writer, and a bit for each reader, so that a waiter always knows whose death would leave it
// waiting. Each side marks itself and then looks at the other's mark: of two that race, at least
// one sees the other. A mutex is a lock without the bits.
#pragma once

#include "progress/idle_hook.hpp"
#include "rma/window.hpp"

#include <ofishim/rwlock.h>

namespace ofishim {

enum class LockKind : uint8_t { mutex, rwlock };

// Locks that lie, one after another, in each part of a window.
struct LockTable {
    Window &window;
    LockKind kind;

    static size_t bytes_each(LockKind kind, const Group &group) noexcept;
    [[nodiscard]] const char *noun() const noexcept
    {
        return kind == LockKind::mutex ? "mutex" : "lock";
    }
};

struct LockName {
    // As a rank: the lock of that index on every member, which can only be shared.
    static constexpr int every_rank = -1;

    size_t index;
    int rank;

    auto operator<=>(const LockName &) const = default;
};

// Fails unless the table has it.
void require_lock(const LockTable &table, LockName name);
// The usual case within a host, which never waits. False, having done nothing, in any other.
bool try_take_mapped(const LockTable &table, LockName name, ofishim_lock_mode mode) noexcept;
bool try_release_mapped(const LockTable &table, LockName name, ofishim_lock_mode mode) noexcept;
// Only one that does not wait can return false. A holder that is lost is evicted, and reported.
bool take_lock(const LockTable &table, LockName name, ofishim_lock_mode mode, bool wait,
               IdleHook idle);
// It changes nobody else's share. False if the lock was not ours, which it is sure to see only if
// asked to `confirm`, at the price of a round trip.
bool release_lock(const LockTable &table, LockName name, ofishim_lock_mode mode, bool confirm);
// Whether this rank, which took the lock, has been evicted from it.
bool was_evicted(const LockTable &table, LockName name, ofishim_lock_mode mode);

} // namespace ofishim
