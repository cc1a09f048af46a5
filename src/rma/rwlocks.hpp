// Shared and exclusive locks between ranks. A lock is a word that names its writer, and a bit for
// each reader, so that a waiter always knows whose death would leave it waiting. Each side marks
// itself and then looks at the other's mark: of two that race, at least one sees the other.
#pragma once

#include "progress/idle_hook.hpp"
#include "rma/lock_table.hpp"

#include <ofishim/rwlock.h>

#include <map>

namespace ofishim {

class RwLocks : public LockTable<RwLocks> {
public:
    // As a rank: the lock of that index on every member.
    static constexpr int every_rank = -1;

    static constexpr const char *noun = "lock";
    static constexpr const char *plural = "locks";
    static size_t bytes_each(const Group &group) noexcept;

    void set_idle_hook(IdleHook idle) noexcept { idle_ = idle; }

    // Only one that does not wait can return false.
    bool lock(int rank, size_t index, ofishim_lock_mode mode, bool wait);
    void unlock(int rank, size_t index);

private:
    using Name = std::pair<size_t, int>; // Index and rank.
    enum class Hold : uint8_t { taking, shared, exclusive };

    void begin_taking(Name name);

    IdleHook idle_;
    Mutex mutex_;
    std::map<Name, Hold> holds_ GUARDED_BY(mutex_);
};

} // namespace ofishim
