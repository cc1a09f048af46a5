// Strided shapes, and cutting them into the two-dimensional blocks that every route works on.
#pragma once

#include "kernels/places.hpp"

#include <ofishim/rma.h>

#include <algorithm>
#include <array>
#include <cstddef>

namespace ofishim {

// Where the rows of a vector lie.
struct RowList {
    Places local;
    Places remote; // The owner's addresses.
    Bounds bounds; // Of `remote`, or wider.
};

// Rows of one width, evenly spaced on both sides unless they are listed.
struct Block {
    std::byte *local;
    uint64_t remote;
    size_t local_stride;
    size_t remote_stride;
    size_t width;
    size_t rows;
    uint64_t previous = 0; // The local address for the earlier values, if they are fetched.
    size_t previous_stride = 0;
    const RowList *list = nullptr; // If set, it replaces the addresses and strides.

    [[gnu::always_inline]] static Block one_row(const void *local, uint64_t remote, size_t width,
                                                void *previous = nullptr) noexcept
    {
        auto *bytes = static_cast<std::byte *>(const_cast<void *>(local));
        return {bytes, remote, 0, 0, width, 1, reinterpret_cast<uint64_t>(previous)};
    }
    static Block listed(const RowList &list, size_t width, size_t rows) noexcept
    {
        return {nullptr, 0, 0, 0, width, rows, 0, 0, &list};
    }

    [[nodiscard]] size_t bytes() const noexcept { return width * rows; }
    [[nodiscard]] Block row(size_t index) const noexcept
    {
        if (list != nullptr) return one_row(list->local[index], list->remote.address(index), width);
        return one_row(local + index * local_stride, remote + index * remote_stride, width,
                       reinterpret_cast<void *>(previous + index * previous_stride));
    }

    // The rest is for evenly spaced rows only.
    [[nodiscard]] Places local_places() const noexcept
    {
        return Places::spaced(local, local_stride);
    }
    // The same rows, with `previous` as their local side.
    [[nodiscard, gnu::always_inline]] Block results() const noexcept
    {
        auto *place = reinterpret_cast<std::byte *>(previous);
        return {place, remote, previous_stride, remote_stride, width, rows};
    }
    [[nodiscard]] size_t local_extent() const noexcept { return (rows - 1) * local_stride + width; }
    [[nodiscard]] size_t remote_extent() const noexcept
    {
        return (rows - 1) * remote_stride + width;
    }
};

class Shape {
public:
    using Position = std::array<size_t, OFISHIM_MAX_LEVELS>;

    // Joins the levels that continue each other. Fails if a size overflows.
    Shape(size_t width, const ofishim_level *levels, size_t level_count);

    [[nodiscard]] size_t width() const noexcept { return width_; }
    [[nodiscard]] bool contiguous() const noexcept { return level_count_ == 0; }
    [[nodiscard]] size_t bytes() const noexcept { return bytes_; }
    [[nodiscard]] size_t remote_extent() const noexcept { return remote_extent_; }
    // True if no two rows can share a byte, on either side, so that their order does not matter.
    [[nodiscard]] bool rows_apart() const noexcept { return rows_apart_; }

    // The shape must not be empty.
    [[nodiscard]] Block first_block(const void *local, uint64_t remote) const noexcept
    {
        Block block = Block::one_row(local, remote, width_);
        if (contiguous()) return block;
        const auto [count, local_stride, remote_stride] = levels_[0];
        return {block.local, remote, local_stride, remote_stride, width_, count};
    }
    // Moves on to the next block, from a zeroed `position`. After the last it is false, and both
    // are back at the first.
    bool advance(Block &block, Position &position) const noexcept;

private:
    size_t width_;
    size_t bytes_;
    size_t local_extent_;
    size_t remote_extent_;
    bool rows_apart_ = true;
    size_t level_count_ = 0;
    std::array<ofishim_level, OFISHIM_MAX_LEVELS> levels_; // Only `level_count_` are set.
};

// Cuts evenly spaced rows, in order, into whole rows where they fit and otherwise parts of one.
class Slicer {
public:
    // Rows are cut at multiples of a cache line, or of this if they may hold 12-byte elements.
    static constexpr size_t grain = 192;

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
        slice.previous += column_;
        const size_t cut = rest_.width % 12 == 0 ? limit / grain * grain : limit / 64 * 64;
        slice.width = left <= limit ? left : cut;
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
        rest_.previous += rows * rest_.previous_stride;
    }

    Block rest_;
    size_t column_ = 0;
};

} // namespace ofishim
