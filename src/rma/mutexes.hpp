// Mutexes between ranks: words of a window that hold their holder's rank plus 1, so that a waiter
// knows whose death would leave it waiting.
#pragma once

#include "rma/window.hpp"

namespace ofishim {

class Mutexes {
public:
    using Word = int64_t;

    explicit Mutexes(Window &window) noexcept : window_(window) {}

    void lock(int rank, size_t index);
    bool try_lock(int rank, size_t index);
    void unlock(int rank, size_t index);

private:
    Word compare_swap(int rank, size_t index, Word expected, Word wanted);
    [[nodiscard]] Word me() const noexcept { return window_.group().rank() + 1; }

    Window &window_;
};

} // namespace ofishim
