// Items that others refer to by a number. The number holds the item's index and how often its slot
// has been used, so one that is stale or made up finds nothing.
#pragma once

#include "base/stable_array.hpp"

#include <cstdint>
#include <vector>

namespace ofishim {

struct Slot {
    uint64_t id = 0; // Never 0 once the slot has been used.
    bool in_use = false;
};

// Item derives from Slot. Ids have `id_bits` bits.
template <class Item, unsigned index_bits, unsigned id_bits> class SlotTable {
public:
    explicit SlotTable(size_t initial_size = 0) : items_(initial_size)
    {
        free_.reserve(initial_size);
        for (size_t index = 0; index < initial_size; ++index) add_free(index);
    }

    [[nodiscard]] size_t free_count() const noexcept { return free_.size(); }

    // Allocates only if none is free. The most recently used comes first, being warm in the cache.
    Item &take()
    {
        if (free_.empty()) {
            if (free_.capacity() <= items_.size()) free_.reserve(2 * items_.size() + 1);
            items_.grow();
            add_free(items_.size() - 1);
        }
        Item &item = *free_.back();
        free_.pop_back();
        item.id = (uses_of(item) % most_uses + 1) << index_bits | (item.id & index_mask);
        item.in_use = true;
        return item;
    }

    void give(Item &item) noexcept
    {
        item.in_use = false;
        // A slot that has run through its ids waits until the others have, so none recurs soon.
        free_.insert(uses_of(item) == most_uses ? free_.begin() : free_.end(), &item);
    }

    [[nodiscard]] Item *find(uint64_t id) const noexcept
    {
        if ((id & index_mask) >= items_.size()) return nullptr;
        Item &item = items_[id & index_mask];
        return item.in_use && item.id == id ? &item : nullptr;
    }

    template <class Visit> void for_each_in_use(Visit &&visit) const
    {
        for (size_t index = 0; index < items_.size(); ++index) {
            if (items_[index].in_use) visit(items_[index]);
        }
    }

private:
    static constexpr uint64_t index_mask = (uint64_t{1} << index_bits) - 1;
    static constexpr uint64_t most_uses = (uint64_t{1} << (id_bits - index_bits)) - 1;

    static uint64_t uses_of(const Item &item) noexcept { return item.id >> index_bits; }
    void add_free(size_t index)
    {
        items_[index].id = index;
        free_.push_back(&items_[index]);
    }

    StableArray<Item> items_;
    std::vector<Item *> free_;
};

} // namespace ofishim
