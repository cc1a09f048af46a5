// Room to describe a vector transfer of many lists, which each thread keeps for its next call.
#pragma once

#include "dropin/armci/core/failure.hpp"

#include <ofishim/rma.h>

#include <new>
#include <utility>

namespace ofishim::armci {

class ListRoom {
public:
    static ofishim_pieces *take(size_t count)
    {
        if (count <= capacity_) return lists_;
        (void)&guard_; // A thread gets its guard by naming it.
        delete[] std::exchange(lists_, new (std::nothrow) ofishim_pieces[count]);
        if (lists_ == nullptr)
            fail("there is no memory to describe a transfer of %zu lists", count);
        capacity_ = count;
        return lists_;
    }

private:
    struct Guard {
        ~Guard()
        {
            delete[] std::exchange(lists_, nullptr);
            capacity_ = 0;
        }
    };

    // Plain values, which stay usable in exit handlers that run after the guard is gone.
    static inline thread_local ofishim_pieces *lists_ = nullptr;
    static inline thread_local size_t capacity_ = 0;
    static inline thread_local Guard guard_;
};

} // namespace ofishim::armci
