// The shared memory of a context's host groups. A local peer may still be reading a member's slots
// when that member frees the team, so the memory stays here until all of them have released it.
#pragma once

#include "collective/call.hpp"
#include "memory/heap.hpp"

namespace ofishim::collective {

// One member's. Only the head needs to be zero at first.
struct SlotMemory {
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
        std::atomic<uint32_t> released_by;
    };

    Head head;
    std::array<std::byte, 4096 - sizeof(Head)> unused;
    std::array<std::array<std::byte, capacity>, 2> long_data;
};

class SlotStore {
public:
    struct Entry {
        explicit Entry(Heap &heap);
        [[nodiscard]] SlotMemory &memory() const noexcept
        {
            return *reinterpret_cast<SlotMemory *>(allocation.data());
        }

        Heap::Allocation allocation;
        std::optional<size_t> readers; // Set once its owner is done with it.
    };

    explicit SlotStore(Heap &heap) noexcept : heap_(heap) {}
    ~SlotStore();

    Entry &make();
    // It is freed once `readers` members have released it.
    void retire(Entry &entry, size_t readers) noexcept;

private:
    void sweep() noexcept REQUIRES(mutex_);

    Heap &heap_;
    Mutex mutex_;
    std::list<Entry> entries_ GUARDED_BY(mutex_);
};

} // namespace ofishim::collective
