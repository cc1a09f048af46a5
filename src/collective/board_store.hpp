// The shared memory of a context's boards. A neighbour may still be reading a board when its owner
// frees the team, so the memory stays here until all of them have signed off in it.
#pragma once

#include "collective/call.hpp"
#include "memory/heap.hpp"

namespace ofishim::collective {

// One member's. Only the head needs to be zero at first.
struct BoardMemory {
    static constexpr size_t capacity = size_t{128} << 10;

    // The shortest data shares a cache line with the word that announces it.
    struct alignas(64) Slot {
        std::atomic<uint64_t> step;
        Call call;
        alignas(16) std::array<std::byte, 32> short_data;
        std::array<std::byte, 64> unused; // Processors fetch lines in pairs.
    };
    struct Head {
        std::array<Slot, 2> slots;
        alignas(64) std::atomic<bool> needs_waking; // Its owner has stopped spinning.
        std::atomic<uint32_t> signed_off;
    };

    Head head;
    std::array<std::byte, 4096 - sizeof(Head)> unused;
    std::array<std::array<std::byte, capacity>, 2> long_data;
};

class BoardStore {
public:
    struct Entry {
        explicit Entry(Heap &heap);
        [[nodiscard]] BoardMemory &memory() const noexcept
        {
            return *reinterpret_cast<BoardMemory *>(allocation.data());
        }

        Heap::Allocation allocation;
        size_t readers = 0; // Set once its owner is done with it.
    };

    explicit BoardStore(Heap &heap) noexcept : heap_(heap) {}
    BoardStore(const BoardStore &) = delete;
    BoardStore &operator=(const BoardStore &) = delete;
    ~BoardStore();

    Entry &make();
    // It goes once `readers` others have signed off.
    void retire(Entry &entry, size_t readers) noexcept;

private:
    void sweep() noexcept REQUIRES(mutex_);

    Heap &heap_;
    Mutex mutex_;
    std::list<Entry> entries_ GUARDED_BY(mutex_);
    std::list<Entry> retired_ GUARDED_BY(mutex_);
};

} // namespace ofishim::collective
