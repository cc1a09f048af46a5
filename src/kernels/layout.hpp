// Layouts, and walking two or three of them in step to give the blocks that every route works on.
#pragma once

#include "kernels/kernels.hpp"
#include "kernels/shape.hpp"

#include <ofishim/layout.h>

#include <optional>
#include <span>

namespace ofishim {

// A caller's layout, checked and measured. It refers to the caller's runs.
class Layout {
public:
    // Fails if a size overflows, or a block is not made of whole elements. `name` is for messages.
    Layout(const ofishim_layout *given, const char *name, size_t element);

    [[nodiscard]] size_t bytes() const noexcept { return all_.bytes; }
    // How many separate ranges it lists, or more if some of its runs are adjacent.
    [[nodiscard]] size_t rows() const noexcept { return all_.rows; }
    [[nodiscard]] size_t runs() const noexcept
    {
        return runs_.empty() ? 1 : (runs_.size() - all_.empty) * repeats_;
    }
    // The largest power of two that divides every block's length.
    [[nodiscard]] size_t grain() const noexcept { return all_.lengths & (~all_.lengths + 1); }
    // Of its first byte in memory, and from there to its end. It must not be empty.
    [[nodiscard]] int64_t lowest() const noexcept { return all_.lowest; }
    [[nodiscard]] uint64_t extent() const noexcept
    {
        return static_cast<uint64_t>(all_.end) - static_cast<uint64_t>(all_.lowest);
    }

    // The same bytes, as one run if its repeats continue a lone one. It may refer to this object.
    [[nodiscard]] ofishim_layout simplified() const noexcept
    {
        return runs_.empty() ? ofishim_layout{&first_, 1, 1, 0}
                             : ofishim_layout{runs_.data(), runs_.size(), repeats_, repeat_stride_};
    }

    // These copy all its bytes, from the layout at `base` to adjacent ones or the other way. They
    // take a third of the time of a walk if the runs are short.
    void pack(Kernel copy, uint64_t base, uint64_t packed) const noexcept;
    void unpack(Kernel copy, uint64_t base, uint64_t packed) const noexcept;
    // Likewise from the layout at one base to the same at another.
    void mirror(Kernel copy, uint64_t from, uint64_t to) const noexcept;

private:
    friend class LayoutCursor;

    using Runs = std::span<const ofishim_run>;
    struct Measures {
        size_t bytes = 0;
        size_t rows = 0;    // While measuring, only those after the first of each run.
        size_t empty = 0;   // Runs.
        size_t lengths = 0; // The bits of all.
        int64_t lowest = INT64_MAX;
        int64_t end = INT64_MIN;

        void add(size_t length, size_t size, int64_t first, int64_t after) noexcept;
        [[nodiscard]] bool add(const ofishim_run &run) noexcept;
        // Gives the rest, from the first run that is not one.
        Runs add_short_blocks(Runs runs) noexcept;
    };

    enum class Copy : uint8_t { pack, unpack, mirror };
    template <Copy kind> void copy_all(Kernel copy, uint64_t base, uint64_t other) const noexcept;
    void fold_repeats(ofishim_run run) noexcept;

    std::span<const ofishim_run> runs_; // Empty if `first_` is all that there is.
    ofishim_run first_{};
    size_t repeats_ = 1;
    int64_t repeat_stride_ = 0;
    Measures all_;
};

// A place among the bytes of a layout that is not empty.
class LayoutCursor {
public:
    LayoutCursor(const Layout &layout, uint64_t base) noexcept;
    LayoutCursor(const Layout &layout, const void *base) noexcept
        : LayoutCursor(layout, reinterpret_cast<uint64_t>(base))
    {
    }

    [[nodiscard]] uint64_t address() const noexcept { return block_ + column_; }
    // How many bytes are adjacent from here.
    [[nodiscard]] size_t width() const noexcept { return run_.length - column_; }
    // How many rows of `width`, which is at most width(), lie evenly spaced from here, up
    // to `most`.
    [[nodiscard]] size_t rows(size_t width, size_t most) const noexcept;
    [[nodiscard]] size_t stride(size_t width) const noexcept;
    // More bytes must follow.
    void advance(size_t width, size_t rows) noexcept;
    // Passes as many pieces of `grain` bytes as `table` holds, and gives their places, which may be
    // in that table. A cursor that does this does nothing else.
    Places take_pieces(size_t grain, std::span<uint64_t> table) noexcept;

private:
    [[nodiscard]] bool rows_are_blocks(size_t width) const noexcept
    {
        return width == run_.length && run_.stride >= 0;
    }
    void enter(const ofishim_run &run) noexcept;
    void enter_next() noexcept;

    std::span<const ofishim_run> runs_;
    int64_t repeat_stride_;
    uint64_t base_;     // Of this repeat.
    size_t next_ = 0;   // In `runs_`.
    ofishim_run run_{}; // Its count is of the blocks that are left.
    uint64_t block_ = 0;
    size_t column_ = 0;
};

// The first `bytes` of each side of an operation. Only a get-accumulate has a third.
class LayoutWalk {
public:
    LayoutWalk(size_t bytes, LayoutCursor remote, LayoutCursor local,
               std::optional<LayoutCursor> previous = {}) noexcept
        : remaining_(bytes), remote_(remote), local_(local), previous_(previous)
    {
    }

    [[nodiscard]] size_t remaining() const noexcept { return remaining_; }
    // Some bytes must remain.
    Block next() noexcept;

private:
    size_t remaining_;
    LayoutCursor remote_;
    LayoutCursor local_;
    std::optional<LayoutCursor> previous_;
};

} // namespace ofishim
