#include "kernels/layout.hpp"

#include "base/error.hpp"

#include <bit>

namespace ofishim {
namespace {

bool is_empty(const ofishim_run &run)
{
    return run.length == 0 || run.count == 0;
}

// Blocks that touch are one.
ofishim_run joined(const ofishim_run &run)
{
    if (run.stride != static_cast<int64_t>(run.length)) return run;
    return {run.offset, run.length * run.count, 1, 0};
}

// How many rows of `width` fit `bytes`, but at most `most`. A division would be most of the cost of
// a layout with many short runs.
size_t rows_in(size_t bytes, size_t width, size_t most)
{
    size_t needed = 0;
    return !__builtin_mul_overflow(most, width, &needed) && needed <= bytes ? most : bytes / width;
}

// Widens a range to cover `count` copies of itself, `stride` apart; false if that overflows.
bool repeat(int64_t &lowest, int64_t &end, size_t count, int64_t stride)
{
    int64_t span = 0;
    int64_t &moved = stride < 0 ? lowest : end;
    return !__builtin_mul_overflow(count - 1, stride, &span) &&
           !__builtin_add_overflow(moved, span, &moved);
}

void require_whole_elements(std::span<const ofishim_run> runs, const char *name, size_t element)
{
    for (const ofishim_run &run : runs) {
        if (is_empty(run) || is_whole(run.length, element)) continue;
        fail(OFISHIM_ERR_ARGUMENT,
             "run %td of `%s` has blocks of %zu bytes, not a whole number of %zu-byte elements",
             &run - runs.data(), name, run.length, element);
    }
}

// From `size` to twice as many bytes, as two pieces that may overlap.
template <size_t size, bool stores_twice = false>
[[gnu::always_inline]] inline void copy_ends(uint64_t to, uint64_t from, size_t length)
{
    using Piece = std::array<std::byte, size>;
    const auto first = load<Piece>(reinterpret_cast<const void *>(from));
    const auto last = load<Piece>(reinterpret_cast<const void *>(from + length - size));
    store(reinterpret_cast<void *>(to), first);
    if (stores_twice || length != size) store(reinterpret_cast<void *>(to + length - size), last);
}

// For more bytes, the kernel's wider vectors make up for its call.
constexpr size_t worth_a_kernel = 512;

// Over 32 bytes. The last step may copy some again.
[[gnu::always_inline]] inline void copy_in_steps(uint64_t to, uint64_t from, size_t length)
{
    constexpr size_t step = 32;
    for (size_t at = 0; at + step < length; at += step)
        copy_ends<step / 2, true>(to + at, from + at, step);
    copy_ends<step / 2, true>(to + length - step, from + length - step, step);
}

} // namespace

inline void Layout::Measures::add(size_t length, size_t size, int64_t first, int64_t after) noexcept
{
    bytes += size;
    lowest = std::min(lowest, first);
    end = std::max(end, after);
    lengths |= length;
}

// False if a size overflows.
inline bool Layout::Measures::add(const ofishim_run &run) noexcept
{
    int64_t first = run.offset;
    int64_t after = 0;
    size_t size = 0;
    if (__builtin_mul_overflow(run.length, run.count, &size) || size > PTRDIFF_MAX ||
        bytes > PTRDIFF_MAX - size || __builtin_add_overflow(first, run.length, &after) ||
        !repeat(first, after, run.count, run.stride))
        return false;
    add(run.length, size, first, after);
    rows += joined(run).count - 1;
    return true;
}

// Most runs of a long list are a few short blocks, of which no list has enough to overflow.
inline Layout::Runs Layout::Measures::add_short_blocks(Runs runs) noexcept
{
    Measures sum = *this; // A local can stay in registers.
    auto run = runs.begin();
    const auto is_short = [&] { return run->length - 1 < 4096 && run->offset < INT64_MAX / 2; };
    for (; run != runs.end() && run->count == 1 && is_short(); ++run)
        sum.add(run->length, run->length, run->offset,
                run->offset + static_cast<int64_t>(run->length));
    for (; run != runs.end() && run->count - 1 < 4096 && is_short(); ++run) {
        const auto [offset, length, count, stride] = *run;
        const auto width = static_cast<int64_t>(length);
        if (stride < 0 || stride == width || stride > INT32_MAX) break;
        sum.add(length, length * count, offset,
                offset + static_cast<int64_t>(count - 1) * stride + width);
        sum.rows += count - 1;
    }
    *this = sum;
    return {run, runs.end()};
}

Layout::Layout(const ofishim_layout *given, const char *name, size_t element)
{
    if (given == nullptr) fail(OFISHIM_ERR_ARGUMENT, "`%s` is null", name);
    if (given->run_count > PTRDIFF_MAX / sizeof(ofishim_run)) {
        fail(OFISHIM_ERR_ARGUMENT, "`%s` has a negative count of runs: %zd", name,
             static_cast<ssize_t>(given->run_count));
    }
    if (given->run_count == 0 || given->repeats == 0) return;
    if (given->runs == nullptr) fail(OFISHIM_ERR_ARGUMENT, "`%s->runs` is null", name);
    runs_ = {given->runs, given->run_count};
    repeats_ = given->repeats;
    repeat_stride_ = given->extent;

    for (Runs rest = all_.add_short_blocks(runs_); !rest.empty();
         rest = all_.add_short_blocks(rest.subspan(1))) {
        const ofishim_run &run = rest.front();
        if (is_empty(run)) {
            ++all_.empty;
        } else if (!all_.add(run)) {
            fail(OFISHIM_ERR_ARGUMENT,
                 "run %td of `%s` has a negative or overflowing size: %zd blocks of %zd bytes",
                 &run - given->runs, name, static_cast<ssize_t>(run.count),
                 static_cast<ssize_t>(run.length));
        }
    }
    if (!std::has_single_bit(element) || !is_whole(all_.lengths, element))
        require_whole_elements(runs_, name, element);
    if (all_.bytes == 0) return;
    if (__builtin_mul_overflow(all_.bytes, repeats_, &all_.bytes) || all_.bytes > PTRDIFF_MAX ||
        !repeat(all_.lowest, all_.end, repeats_, repeat_stride_) || extent() > PTRDIFF_MAX) {
        fail(OFISHIM_ERR_ARGUMENT, "`%s` has a negative or overflowing size with %zd repeats", name,
             static_cast<ssize_t>(repeats_));
    }
    all_.rows = (all_.rows + runs_.size() - all_.empty) * repeats_;
    if (runs_.size() == 1) fold_repeats(joined(runs_.front()));
}

// Repeats that continue a lone run become part of it, and so travel as one block.
void Layout::fold_repeats(ofishim_run run) noexcept
{
    if (run.count == 1) run.stride = repeat_stride_;
    int64_t span = 0;
    const bool continues =
        !__builtin_mul_overflow(run.count, run.stride, &span) && span == repeat_stride_;
    if (repeats_ > 1 && !continues) return;
    run.count *= repeats_;
    first_ = joined(run);
    all_.rows = first_.count;
    all_.lengths = first_.length;
    runs_ = {};
}

// `other` is where the adjacent bytes are, or the other layout's base.
template <Layout::Copy kind>
void Layout::copy_all(Kernel copy, uint64_t base, uint64_t other) const noexcept
{
    constexpr bool mirrors = kind == Copy::mirror;
    constexpr bool reads = kind != Copy::unpack;
    const uint64_t distance = other - base;
    const ofishim_layout whole = simplified();
    for (size_t left = whole.repeats; left != 0; --left) {
        for (const ofishim_run &run : std::span(whole.runs, whole.run_count)) {
            uint64_t block = base + static_cast<uint64_t>(run.offset);
            if (mirrors) other = block + distance;
            // The members of structs, without a branch for each length.
            if (const size_t length = run.length; run.count == 1 && length - 8 <= 8) [[likely]] {
                copy_ends<8, true>(reads ? other : block, reads ? block : other, length);
                other += length;
                continue;
            }
            const bool touch = run.count != 1 && run.stride == static_cast<int64_t>(run.length);
            const size_t length = touch ? run.length * run.count : run.length;
            const size_t count = touch ? 1 : run.count;
            const auto stride = static_cast<uint64_t>(run.stride);
            const auto each_block = [&](auto size) __attribute__((always_inline))
            {
                if (count == 1) [[likely]] {
                    copy_ends<size>(reads ? other : block, reads ? block : other, length);
                    other += length;
                    return;
                }
                const auto copy_blocks = [&](size_t width) __attribute__((always_inline))
                {
                    const uint64_t step = mirrors ? stride : width;
#pragma GCC unroll 4
                    for (size_t done = 0; done < count; ++done, block += stride, other += step)
                        copy_ends<size>(reads ? other : block, reads ? block : other, width);
                };
                length == size ? copy_blocks(size) : copy_blocks(length);
            };
            if (length - 8 < 8) {
                each_block(std::integral_constant<size_t, 8>());
            } else if (length - 16 <= 16) {
                each_block(std::integral_constant<size_t, 16>());
            } else if (length - 4 < 4) {
                each_block(std::integral_constant<size_t, 4>());
            } else if (length > 32 && length * count <= worth_a_kernel) {
                for (size_t done = 0; done < count; ++done) {
                    copy_in_steps(reads ? other : block, reads ? block : other, length);
                    block += stride;
                    other += mirrors ? stride : length;
                }
            } else if (!is_empty(run)) {
                const Places ours = Places::spaced(reinterpret_cast<void *>(block), stride);
                const Places others =
                    Places::spaced(reinterpret_cast<void *>(other), mirrors ? stride : length);
                copy(reads ? others : ours, reads ? ours : others, length, count, nullptr);
                other += length * count;
            }
        }
        base += static_cast<uint64_t>(whole.extent);
    }
}

void Layout::pack(Kernel copy, uint64_t base, uint64_t packed) const noexcept
{
    copy_all<Copy::pack>(copy, base, packed);
}

void Layout::unpack(Kernel copy, uint64_t base, uint64_t packed) const noexcept
{
    copy_all<Copy::unpack>(copy, base, packed);
}

void Layout::mirror(Kernel copy, uint64_t from, uint64_t to) const noexcept
{
    copy_all<Copy::mirror>(copy, from, to);
}

LayoutCursor::LayoutCursor(const Layout &layout, uint64_t base) noexcept
    : runs_(layout.runs_), repeat_stride_(layout.repeat_stride_), base_(base)
{
    if (runs_.empty()) {
        enter(layout.first_);
    } else {
        enter_next();
    }
}

inline void LayoutCursor::enter(const ofishim_run &run) noexcept
{
    run_ = joined(run);
    block_ = base_ + static_cast<uint64_t>(run.offset);
}

inline void LayoutCursor::enter_next() noexcept
{
    do {
        if (next_ == runs_.size()) {
            next_ = 0;
            base_ += static_cast<uint64_t>(repeat_stride_);
        }
    } while (is_empty(runs_[next_++]));
    enter(runs_[next_ - 1]);
}

inline size_t LayoutCursor::rows(size_t width, size_t most) const noexcept
{
    return rows_are_blocks(width) ? std::min(most, run_.count)
                                  : rows_in(this->width(), width, most);
}

inline size_t LayoutCursor::stride(size_t width) const noexcept
{
    return rows_are_blocks(width) ? static_cast<size_t>(run_.stride) : width;
}

inline void LayoutCursor::advance(size_t width, size_t rows) noexcept
{
    size_t blocks = rows;
    if (!rows_are_blocks(width)) {
        column_ += width * rows;
        if (column_ != run_.length) return;
        column_ = 0;
        blocks = 1;
    }
    block_ += blocks * static_cast<uint64_t>(run_.stride);
    run_.count -= blocks;
    if (run_.count == 0) enter_next();
}

Places LayoutCursor::take_pieces(size_t grain, std::span<uint64_t> table) noexcept
{
    if (width() >= grain * table.size()) {
        const auto *first = reinterpret_cast<const void *>(address());
        column_ += grain * table.size();
        return Places::spaced(first, grain);
    }
    LayoutCursor at = *this; // A copy can stay in registers.
    for (uint64_t &piece : table) {
        if (at.column_ == at.run_.length) {
            at.column_ = 0;
            at.block_ += static_cast<uint64_t>(at.run_.stride);
            if (--at.run_.count == 0) at.enter_next();
        }
        piece = at.address();
        at.column_ += grain;
    }
    *this = at;
    return Places::table(table.data());
}

Block LayoutWalk::next() noexcept
{
    const LayoutCursor &third = previous_ ? *previous_ : local_;
    const size_t width = std::min({remaining_, remote_.width(), local_.width(), third.width()});
    // A side whose blocks are the rows goes first, and usually leaves the others nothing to divide.
    const bool remote_leads = remote_.width() == width;
    size_t rows = (remote_leads ? remote_ : local_).rows(width, SIZE_MAX);
    rows = (remote_leads ? local_ : remote_).rows(width, rows);
    if (previous_) rows = previous_->rows(width, rows);
    rows = rows_in(remaining_, width, rows);
    const Block block{reinterpret_cast<std::byte *>(local_.address()),
                      remote_.address(),
                      local_.stride(width),
                      remote_.stride(width),
                      width,
                      rows,
                      third.address(),
                      third.stride(width)};
    remaining_ -= width * rows;
    if (remaining_ != 0) {
        remote_.advance(width, rows);
        local_.advance(width, rows);
        if (previous_) previous_->advance(width, rows);
    }
    return block;
}

} // namespace ofishim
