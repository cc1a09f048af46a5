// The addresses of the rows or pieces of a transfer: strided, or listed in a table.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace ofishim {

static_assert(sizeof(void *) == sizeof(uint64_t), "tables hold pointers and addresses alike");

// An unaligned read.
template <class T> T load(const void *from) noexcept
{
    T value;
    std::memcpy(&value, from, sizeof value);
    return value;
}

template <class T> void store(void *to, const T &value) noexcept
{
    std::memcpy(to, &value, sizeof value);
}

struct Places {
    const std::byte *first;
    size_t step;
    uint64_t bias;
    bool listed;

    static Places spaced(const void *first, size_t stride) noexcept
    {
        return {static_cast<const std::byte *>(first), stride, 0, false};
    }
    // A table of 64-bit entries, `step` bytes apart, to each of which `bias` is added.
    static Places table(const void *entries, size_t step = sizeof(uint64_t),
                        uint64_t bias = 0) noexcept
    {
        return {static_cast<const std::byte *>(entries), step, bias, true};
    }

    [[nodiscard]] uint64_t address(size_t index) const noexcept
    {
        const std::byte *place = first + index * step;
        return listed ? load<uint64_t>(place) + bias : reinterpret_cast<uint64_t>(place);
    }
    [[nodiscard]] std::byte *operator[](size_t index) const noexcept
    {
        return reinterpret_cast<std::byte *>(address(index)); // NOLINT(performance-no-int-to-ptr)
    }
    [[nodiscard]] Places from(size_t index) const noexcept
    {
        return {first + index * step, step, bias, listed};
    }
};

// The lowest and highest of some addresses.
struct Bounds {
    uint64_t lowest = UINT64_MAX;
    uint64_t highest = 0;
};

// Two at a time, since each comparison waits for the one before.
inline Bounds bounds_of(Places places, size_t count) noexcept
{
    Bounds bounds;
    for (size_t index = 0; index < (count + 1) / 2; ++index) {
        const uint64_t one = places.address(index);
        const uint64_t other = places.address(count - 1 - index);
        bounds.lowest = std::min(bounds.lowest, std::min(one, other));
        bounds.highest = std::max(bounds.highest, std::max(one, other));
    }
    return bounds;
}

} // namespace ofishim
