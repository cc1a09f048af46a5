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

class FreeList {
public:
    // The nodes that giving back will need, made in advance so that it cannot fail.
    struct Receipt {
        Extent extent;
        std::map<size_t, size_t>::node_type by_offset;
        std::set<std::pair<size_t, size_t>>::node_type by_length;
    };

    explicit FreeList(size_t length);

    std::optional<Receipt> take(size_t length);
    // Returns the free extent that it has become part of.
    Extent give(Receipt receipt) noexcept;

private:
    static Receipt receipt_for(Extent extent);
    Receipt remove(size_t offset) noexcept;
    void insert(Receipt receipt) noexcept;

    std::map<size_t, size_t> by_offset_;
    std::set<std::pair<size_t, size_t>> by_length_;
};

} // namespace ofishim
