// A growing array whose elements never move, so that one that a thread knows of can be reached
// without the lock under which others are added.
#pragma once

#include <array>
#include <bit>
#include <memory>
#include <utility>

namespace ofishim {

template <class T> class StableArray {
public:
    explicit StableArray(size_t initial_size = 0)
        : initial_(std::make_unique<T[]>(initial_size)), initial_size_(initial_size),
          size_(initial_size)
    {
    }

    ~StableArray() { shrink_to(initial_size_); }

    [[nodiscard]] size_t size() const noexcept { return size_; }
    [[nodiscard]] size_t initial_size() const noexcept { return initial_size_; }

    [[nodiscard]] T &operator[](size_t index) const noexcept
    {
        if (index < initial_size_) [[likely]]
            return initial_[index];
        const auto [block, offset] = locate(index);
        return blocks_[block][offset];
    }

    // Adds a value-initialised element. The rest of its block stays untouched, and so costs
    // nothing.
    T &grow()
    {
        const auto [block, offset] = locate(size_);
        if (blocks_[block] == nullptr)
            blocks_[block] = std::allocator<T>().allocate(first_block << block);
        T &added = *std::construct_at(blocks_[block] + offset);
        ++size_;
        return added;
    }

    // `size` is at least the initial size.
    void shrink_to(size_t size) noexcept
    {
        for (; size_ > size; --size_) std::destroy_at(&(*this)[size_ - 1]);
        const auto [last, offset] = locate(size);
        for (size_t block = offset == 0 ? last : last + 1; block < blocks_.size(); ++block) {
            if (T *memory = std::exchange(blocks_[block], nullptr))
                std::allocator<T>().deallocate(memory, first_block << block);
        }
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
    std::array<T *, 32> blocks_{};
};

} // namespace ofishim
