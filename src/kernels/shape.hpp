// Strided shapes, and cutting them into the two-dimensional blocks that every route works on.
#pragma once

#include <ofishim/rma.h>

#include <algorithm>
#include <array>
#include <cstddef>

namespace ofishim {

// Rows of one width, evenly spaced on both sides.
struct Block {
    std::byte *local;
    uint64_t remote;
    size_t local_stride;
    size_t remote_stride;
    size_t width;
    size_t rows;

    [[nodiscard]] size_t bytes() const noexcept { return width * rows; }
    [[nodiscard]] Block row(size_t index) const noexcept
    {
        return {local + index * local_stride, remote + index * remote_stride, 0, 0, width, 1};
    }
    [[nodiscard]] size_t local_extent() const noexcept { return (rows - 1) * local_stride + width; }
    [[nodiscard]] size_t remote_extent() const noexcept
    {
        return (rows - 1) * remote_stride + width;
    }
};

class Shape {
public:
    explicit Shape(size_t length) noexcept
        : width_(length), bytes_(length), local_extent_(length), remote_extent_(length)
    {
    }
    explicit Shape(const Block &block);
    // Joins the levels that continue each other. Fails if a size overflows.
    Shape(size_t width, const ofishim_level *levels, size_t level_count);

    [[nodiscard]] size_t width() const noexcept { return width_; }
    [[nodiscard]] bool contiguous() const noexcept { return level_count_ == 0; }
    [[nodiscard]] size_t bytes() const noexcept { return bytes_; }
    [[nodiscard]] size_t remote_extent() const noexcept { return remote_extent_; }
    // True if no two rows can share a byte, on either side, so that their order does not matter.
    [[nodiscard]] bool rows_apart() const noexcept { return rows_apart_; }
    // All the remote strides or-ed together, which tells their alignment.
    [[nodiscard]] size_t remote_stride_bits() const noexcept;

    // The shape must not be empty.
    template <class Visit>
    void for_each_block(std::byte *local, uint64_t remote, Visit &&visit) const
    {
        const ofishim_level rows = contiguous() ? ofishim_level{1, 0, 0} : levels_[0];
        Block block{local, remote, rows.local_stride, rows.remote_stride, width_, rows.count};
        if (level_count_ <= 1) return visit(block);
        std::array<size_t, OFISHIM_MAX_LEVELS> index{};
        do visit(block);
        while (advance(block, index));
    }

private:
    bool advance(Block &block, std::array<size_t, OFISHIM_MAX_LEVELS> &index) const noexcept;

    size_t width_;
    size_t bytes_;
    size_t local_extent_;
    size_t remote_extent_;
    bool rows_apart_ = true;
    size_t level_count_ = 0;
    std::array<ofishim_level, OFISHIM_MAX_LEVELS> levels_; // Only `level_count_` are set.
};

// Cuts a block, in order, into whole rows where they fit and parts of one row where they do not.
class Slicer {
public:
    // Rows are cut at multiples of this, which keeps every element whole.
    static constexpr size_t grain = 64;

    explicit Slicer(const Block &block) noexcept : rest_(block) {}

    [[nodiscard]] size_t remaining() const noexcept { return rest_.bytes() - column_; }

    // At most `limit` bytes, which must be at least `grain` or all that remains.
    Block next(size_t limit) noexcept
    {
        Block slice = rest_;
        if (column_ == 0 && rest_.width <= limit) {
            if (rest_.bytes() > limit) slice.rows = limit / rest_.width;
            skip_rows(slice.rows);
            return slice;
        }
        const size_t left = rest_.width - column_;
        slice.local += column_;
        slice.remote += column_;
        slice.width = left <= limit ? left : limit / grain * grain;
        slice.rows = 1;
        column_ += slice.width;
        if (column_ == rest_.width) skip_rows(1);
        return slice;
    }

private:
    void skip_rows(size_t rows) noexcept
    {
        column_ = 0;
        rest_.rows -= rows;
        if (rest_.rows == 0) return;
        rest_.local += rows * rest_.local_stride;
        rest_.remote += rows * rest_.remote_stride;
    }

    Block rest_;
    size_t column_ = 0;
};

} // namespace ofishim
