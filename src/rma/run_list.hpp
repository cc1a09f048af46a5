// An operation on layouts, as batches carry it: the remote runs as a compact list, and the bytes
// packed. That costs much less than a record for each run, or an address for each piece.
#pragma once

#include "kernels/layout.hpp"
#include "transport/wire.hpp"

#include <vector>

namespace ofishim {

// Cuts the remote layout into the lists of one or more records.
class RunList {
public:
    // What is sure to hold an entry of a list, and the smallest slice.
    static constexpr size_t longest_entry = 16;
    static constexpr size_t widest_unit = 128;

    struct Slice {
        uint64_t address; // The entries' offsets count from here.
        size_t list_bytes;
        size_t bytes; // Of all its repeats.
        size_t repeats;
        int64_t extent;
    };

    static bool can_list(const Layout &remote) noexcept { return remote.extent() <= INT32_MAX; }

    // For the first `bytes` of the layout at `base`, cut only at multiples of `unit`.
    RunList(const Layout &remote, uint64_t base, size_t bytes, size_t unit) noexcept
        : layout_(remote.simplified()), base_(base), remaining_(bytes), unit_(unit)
    {
    }

    [[nodiscard]] size_t remaining() const noexcept { return remaining_; }
    // Lists as much as fits: entries in `list`, and data in `room` bytes, of which with
    // `shares_room` the entries take their part.
    Slice next(std::span<std::byte> list, size_t room, bool shares_room) noexcept;

    // The other way. False if the list is not whole, or has an empty run.
    static bool decode(wire::Bytes list, std::vector<ofishim_run> &runs);

private:
    // The next part of a run that does not fit one entry or `room`. It may be empty.
    [[nodiscard]] ofishim_run part_of(const ofishim_run &run, size_t room) const noexcept;

    const ofishim_layout layout_;
    uint64_t base_; // Of this repeat.
    size_t remaining_;
    const size_t unit_;
    size_t next_ = 0;   // In the runs.
    size_t listed_ = 0; // Of that run's bytes.
};

struct ListedTransfer {
    RunList remote;
    LayoutCursor local;
    size_t grain;    // Of the local pieces, or 0 if the local bytes are adjacent.
    size_t mean_run; // In bytes.
};

} // namespace ofishim
