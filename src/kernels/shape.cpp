#include "kernels/shape.hpp"

#include "base/error.hpp"

#include <span>

namespace ofishim {
namespace {

// Adds the span of a level to `extent`; false if no object could be that large.
bool extend(size_t &extent, size_t count, size_t stride)
{
    size_t span = 0;
    return !__builtin_mul_overflow(count - 1, stride, &span) &&
           !__builtin_add_overflow(extent, span, &extent) && extent <= PTRDIFF_MAX;
}

} // namespace

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): zeroing the levels would slow each call.
Shape::Shape(size_t width, const ofishim_level *levels, size_t level_count)
    : width_(width), bytes_(width), local_extent_(width), remote_extent_(width)
{
    if (level_count > OFISHIM_MAX_LEVELS) {
        fail(OFISHIM_ERR_ARGUMENT, "%zd stride levels: the most is %d",
             static_cast<ssize_t>(level_count), OFISHIM_MAX_LEVELS);
    }
    if (levels == nullptr && level_count != 0) fail(OFISHIM_ERR_ARGUMENT, "`levels` is null");
    const std::span given(levels, level_count);
    for (const ofishim_level &level : given) {
        if (level.count == 0) bytes_ = 0;
    }
    if (bytes_ == 0) return;

    for (const ofishim_level &level : given) {
        if (level.count == 1) continue;
        rows_apart_ = rows_apart_ && level.local_stride >= local_extent_ &&
                      level.remote_stride >= remote_extent_;
        if (__builtin_mul_overflow(bytes_, level.count, &bytes_) || bytes_ > PTRDIFF_MAX ||
            !extend(local_extent_, level.count, level.local_stride) ||
            !extend(remote_extent_, level.count, level.remote_stride)) {
            fail(OFISHIM_ERR_ARGUMENT,
                 "level %td has a negative or overflowing size: %zd rows, %zd and %zd bytes apart",
                 &level - levels, static_cast<ssize_t>(level.count),
                 static_cast<ssize_t>(level.local_stride),
                 static_cast<ssize_t>(level.remote_stride));
        }
        ofishim_level *below = contiguous() ? nullptr : &levels_[level_count_ - 1];
        if (below == nullptr && level.local_stride == width_ && level.remote_stride == width_) {
            width_ *= level.count;
        } else if (below != nullptr && level.local_stride == below->count * below->local_stride &&
                   level.remote_stride == below->count * below->remote_stride) {
            below->count *= level.count;
        } else {
            levels_[level_count_++] = level;
        }
    }
}

bool Shape::advance(Block &block, Position &position) const noexcept
{
    for (size_t level = 1; level < level_count_; ++level) {
        const ofishim_level &repeat = levels_[level];
        if (++position[level] < repeat.count) {
            block.local += repeat.local_stride;
            block.remote += repeat.remote_stride;
            return true;
        }
        position[level] = 0;
        block.local -= (repeat.count - 1) * repeat.local_stride;
        block.remote -= (repeat.count - 1) * repeat.remote_stride;
    }
    return false;
}

} // namespace ofishim
