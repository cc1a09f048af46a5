// Best-fit bookkeeping for one range of offsets.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>

namespace ofishim {

struct Extent {
    size_t offset;
    size_t length;

    [[nodiscard]] size_t end() const noexcept { return offset + length; }
};

constexpr size_t round_up(size_t value, size_t unit) noexcept
{
    return (value + unit - 1) / unit * unit;
}

// The whole pages of the free extent `around` that its part `freed` touches. There may be none.
Extent pages_set_free(Extent freed, Extent around) noexcept;

class FreeList {
public:
    // An extent in use, with the tree nodes that give() needs, so that freeing cannot fail.
    struct Reservation {
        Extent extent;
        std::map<size_t, size_t>::node_type by_offset;
        std::set<std::pair<size_t, size_t>>::node_type by_length;
    };

    FreeList() = default;
    explicit FreeList(size_t length);

    std::optional<Reservation> take(size_t length);
    std::optional<Reservation> take_longest() noexcept;
    // Returns the free extent that it has become part of.
    Extent give(Reservation reservation) noexcept;

private:
    static Reservation reservation_for(Extent extent);
    Reservation remove(size_t offset) noexcept;
    void insert(Reservation reservation) noexcept;

    std::map<size_t, size_t> by_offset_;
    std::set<std::pair<size_t, size_t>> by_length_;
};

} // namespace ofishim
