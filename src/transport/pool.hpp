// A fixed number of buffers or requests for posting to the provider.
#pragma once

#include "transport/liveness.hpp"

#include <algorithm>
#include <functional>
#include <memory>
#include <vector>

namespace ofishim {

// Item has a `Peer *peer`: the peer that it serves, or null while it is free.
template <class Item> class Pool {
public:
    Pool(const Liveness &liveness, size_t size, std::function<std::unique_ptr<Item>()> make)
        : liveness_(liveness), size_(size), make_(std::move(make))
    {
        while (all_.size() < size) grow();
    }

    // Null if none is free. The most recently used comes first, being warm in the cache.
    Item *take(Peer &peer) noexcept LOCKED
    {
        if (free_.empty() && !replace_stranded()) return nullptr;
        Item *item = free_.back();
        free_.pop_back();
        item->peer = &peer;
        return item;
    }

    void give(Item &item) noexcept
    {
        item.peer = nullptr;
        free_.push_back(&item);
    }

    // Frees the replacements of items that have come back.
    void trim() noexcept
    {
        for (; free_.size() > size_; free_.erase(free_.begin()))
            std::erase_if(all_, [&](const auto &item) { return item.get() == free_.front(); });
    }

    [[nodiscard]] size_t size() const noexcept { return all_.size(); }
    [[nodiscard]] size_t in_use() const noexcept { return all_.size() - free_.size(); }

private:
    void grow()
    {
        free_.reserve(std::max(size_, all_.size() + 1));
        all_.push_back(make_());
        free_.push_back(all_.back().get());
    }

    // A provider may never return what it holds for a silent peer; the others must not go short.
    bool replace_stranded() noexcept LOCKED
    {
        size_t stranded = 0;
        for (const auto &item : all_) {
            if (liveness_.stalled(*item->peer)) ++stranded;
        }
        if (all_.size() >= size_ + stranded) return false;
        try {
            grow();
            return true;
        } catch (const std::exception &) {
            return false;
        }
    }

    const Liveness &liveness_;
    size_t size_;
    std::function<std::unique_ptr<Item>()> make_;
    std::vector<std::unique_ptr<Item>> all_;
    std::vector<Item *> free_;
};

} // namespace ofishim
