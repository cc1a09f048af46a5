// Items that others refer to by a number. The number holds the item's index and how often its slot
// has been used, so one that is stale or made up finds nothing.
#pragma once

#include "base/stable_array.hpp"

#include <algorithm>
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
    explicit SlotTable(size_t initial_size = 0)
        : items_(initial_size), kept_(std::max(initial_size, always_kept))
    {
        free_.reserve(initial_size);
        for (size_t index = 0; index < initial_size; ++index) add_free(index);
    }

    [[nodiscard]] size_t free_count() const noexcept { return free_.size() + free_extra_.size(); }

    // Makes sure that one is free.
    void reserve()
    {
        if (free_count() != 0) return;
        std::vector<Item *> &list = free_list(items_.size());
        if (list.capacity() <= items_.size()) list.reserve(2 * items_.size() + 1);
        items_.grow();
        add_free(items_.size() - 1);
    }

    // Allocates only if none is free. The most recently used comes first, being warm in the cache.
    Item &take()
    {
        reserve();
        std::vector<Item *> &list = free_.empty() ? free_extra_ : free_;
        Item &item = *list.back();
        list.pop_back();
        item.id = (uses_of(item) % most_uses + 1) << index_bits | (item.id & index_mask);
        item.in_use = true;
        return item;
    }

    void give(Item &item) noexcept
    {
        item.in_use = false;
        // A slot that has run through its ids waits until the others have, so none recurs soon.
        std::vector<Item *> &list = free_list(item.id & index_mask);
        list.insert(uses_of(item) == most_uses ? list.begin() : list.end(), &item);
    }

    // Drops the slots that a burst has added, if all of them are free again.
    void trim() noexcept
    {
        if (items_.size() <= kept_ || free_extra_.size() != items_.size() - kept_) return;
        free_extra_ = std::vector<Item *>();
        items_.shrink_to(kept_);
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
    static constexpr size_t always_kept = 1024;
    static constexpr uint64_t index_mask = (uint64_t{1} << index_bits) - 1;
    static constexpr uint64_t most_uses = (uint64_t{1} << (id_bits - index_bits)) - 1;

    static uint64_t uses_of(const Item &item) noexcept { return item.id >> index_bits; }
    std::vector<Item *> &free_list(size_t index) noexcept
    {
        return index < kept_ ? free_ : free_extra_;
    }
    void add_free(size_t index)
    {
        items_[index].id = index;
        free_list(index).push_back(&items_[index]);
    }

    StableArray<Item> items_;
    size_t kept_; // The slots beyond these are used last, so that trim() finds them free.
    std::vector<Item *> free_;
    std::vector<Item *> free_extra_;
};

} // namespace ofishim
