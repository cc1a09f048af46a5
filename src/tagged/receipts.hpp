// The handles of the sends to one peer that went through its bypass. Those are complete from the
// start, so making and freeing a handle takes no lock.
#pragma once

#include "tagged/request.hpp"

#include <algorithm>
#include <array>
#include <atomic>

namespace ofishim::tagged {

class Receipt : public ofishim_request {
public:
    // Frees it.
    ofishim_envelope conclude() noexcept
    {
        const ofishim_envelope envelope{sizeof envelope, tag_, length_, peer_, 0};
        in_use_.store(false, std::memory_order_release);
        return envelope;
    }

private:
    friend class Receipts;

    std::atomic<bool> in_use_ = false;
    int peer_ = 0;
    uint64_t tag_ = 0;
    size_t length_ = 0;
};

// But for in_use(), only the thread that has entered the bypass calls these.
class Receipts {
public:
    Receipts(Messenger &owner, int peer) noexcept
    {
        for (Receipt &receipt : all_) {
            receipt.owner = &owner;
            receipt.is_receipt = true;
            receipt.peer_ = peer;
        }
    }

    // Moves on to the next one. False if the program still has that.
    bool advance() noexcept
    {
        next_ = (next_ + 1) % all_.size();
        return !all_[next_].in_use_.load(std::memory_order_acquire);
    }
    Receipt &issue(uint64_t tag, size_t length) noexcept
    {
        Receipt &receipt = all_[next_];
        receipt.tag_ = tag;
        receipt.length_ = length;
        receipt.in_use_.store(true, std::memory_order_relaxed);
        return receipt;
    }
    [[nodiscard]] bool in_use() const noexcept
    {
        return std::ranges::any_of(all_, [](const Receipt &one) { return one.in_use_.load(); });
    }

private:
    size_t next_ = 0;
    std::array<Receipt, 128> all_;
};

} // namespace ofishim::tagged
