// Mutexes between ranks: words of a window that hold their holder's rank plus 1, so that a waiter
// knows whose death would leave it waiting.
#pragma once

#include "rma/lock_table.hpp"

namespace ofishim {

class Mutexes : public LockTable<Mutexes> {
public:
    static constexpr const char *noun = "mutex";
    static constexpr const char *plural = "mutexes";
    static size_t bytes_each(const Group & /*group*/) noexcept { return sizeof(Word); }

    void lock(int rank, size_t index);
    bool try_lock(int rank, size_t index);
    void unlock(int rank, size_t index);
    // Like unlock(), but waits for no answer if it knows that this rank holds the mutex.
    void release(int rank, size_t index);

private:
    using Word = int64_t;
    using Name = std::pair<const Peer *, uint64_t>; // Of a mutex's host and address.

    [[nodiscard]] Engine &engine() const noexcept { return window().space().engine(); }
    [[nodiscard]] Word me() const noexcept { return window().group().rank() + 1; }
    [[nodiscard]] Word compare_swap(const Place &place, Word expected, Word wanted) const;
    // Gives the holder that was in the way, or 0.
    Word take(const Place &place);
    // False unless batches reach the mutex, and it was or now is in `held_`.
    bool note_held(const Place &place, bool held);

    Mutex mutex_;
    std::array<Name, 8> held_ GUARDED_BY(mutex_){}; // Any more are asked about at their release.
};

} // namespace ofishim
