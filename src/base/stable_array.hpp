// A growing array whose elements never move, so that one that a thread knows of can be reached
// without the lock under which others are added.
#pragma once

#include <array>
#include <bit>
#include <memory>

namespace ofishim {

template <class T> class StableArray {
public:
    explicit StableArray(size_t initial_size = 0)
        : initial_(std::make_unique<T[]>(initial_size)), initial_size_(initial_size),
          size_(initial_size)
    {
    }

    [[nodiscard]] size_t size() const noexcept { return size_; }
    [[nodiscard]] size_t initial_size() const noexcept { return initial_size_; }

    [[nodiscard]] T &operator[](size_t index) const noexcept
    {
        if (index < initial_size_) [[likely]]
            return initial_[index];
        const auto [block, offset] = locate(index);
        return blocks_[block][offset];
    }

    // Adds a value-initialised element.
    T &grow()
    {
        const auto [block, offset] = locate(size_);
        if (offset == 0) blocks_[block] = std::make_unique<T[]>(first_block << block);
        ++size_;
        return blocks_[block][offset];
    }

private:
    // Each block is twice the one before it.
    static constexpr size_t first_block = 8;

    [[nodiscard]] std::pair<size_t, size_t> locate(size_t index) const noexcept
    {
        const size_t place = index - initial_size_ + first_block;
        const auto block =
            static_cast<size_t>(std::countr_zero(std::bit_floor(place / first_block)));
        return {block, place - (first_block << block)};
    }

    std::unique_ptr<T[]> initial_;
    size_t initial_size_;
    size_t size_;
    std::array<std::unique_ptr<T[]>, 32> blocks_;
};

} // namespace ofishim
