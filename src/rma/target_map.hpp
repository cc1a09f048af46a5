// What a public window handle names: the parts of a window by rank, or all memory by address.
#pragma once

#include "memory/directory.hpp"
#include "rma/engine.hpp"

#include <span>

namespace ofishim {

class Window;

class TargetMap {
public:
    // With a null `window` it is the address space.
    TargetMap(Engine &engine, Directory &directory, Window *window) noexcept
        : engine_(engine), directory_(directory), window_(window)
    {
    }

    [[nodiscard]] Engine &engine() const noexcept { return engine_; }
    [[nodiscard]] Window *window() const noexcept { return window_; }
    void set_parts(const PartTable &parts) noexcept { parts_ = &parts; }

    // The segment that holds `extent` bytes, which is not 0, at `place`; its peer is null if there
    // is none. Turns `place` from an offset into the owner's address.
    Segment find(int rank, uint64_t &place, uint64_t extent) const noexcept
    {
        if (window_ == nullptr) return directory_.find(rank, place, extent);
        if (static_cast<size_t>(rank) >= parts_->size()) return {};
        const Segment part = parts_->at(static_cast<size_t>(rank));
        place += part.base;
        return part.holds(place, extent) ? part : Segment{};
    }

    // Null unless this is a window, and that rank's part is mapped here.
    [[nodiscard, gnu::always_inline]] const Segment *mapped_part(int rank) const noexcept
    {
        const bool known = window_ != nullptr && static_cast<size_t>(rank) < parts_->size();
        return known ? parts_->mapped(static_cast<size_t>(rank)) : nullptr;
    }

    // Like find(), but only for memory that is mapped here. It makes no search, and so may miss.
    [[gnu::always_inline]] const Segment *recall_mapped(int rank, uint64_t &place,
                                                        uint64_t extent) const noexcept
    {
        if (window_ == nullptr) return directory_.recall_mapped(rank, place, extent);
        const Segment *part = mapped_part(rank);
        if (part == nullptr) return nullptr;
        place += part->base;
        return part->holds(place, extent) ? part : nullptr;
    }

    // Like find(), with all the checks that depend on the target. An operation that has several
    // makes them for each before it starts on any.
    Segment locate(int rank, uint64_t &place, uint64_t extent, Verb verb) const
    {
        const uint64_t offset = place;
        const Segment segment = find(rank, place, extent);
        if (segment.peer == nullptr) [[unlikely]]
            fail_to_locate(rank, offset, extent);
        require_access(segment, verb);
        return segment;
    }
    void require_access(const Segment &segment, Verb verb) const
    {
        if (segment.read_only && verb != Verb::get) [[unlikely]]
            fail(OFISHIM_ERR_ARGUMENT, "that region is read-only, so it takes only gets");
        engine_.lease().require_valid();
    }

    void require_rank(int rank) const;
    void flush() const;

private:
    [[noreturn, gnu::cold]] void fail_to_locate(int rank, uint64_t offset, uint64_t extent) const;

    Engine &engine_;
    Directory &directory_;
    Window *window_;
    const PartTable *parts_ = nullptr;
};

// A vector operation. Its blocks are the runs of pieces that share a list and a segment.
class VectorOperation final : public Operation {
public:
    // Checks all the pieces. If there are none, `bytes` is 0, and it must not be issued.
    VectorOperation(const TargetMap &space, int rank, const Action &what,
                    std::span<const ofishim_pieces> lists);

    bool next_segment() override;
    void rewind() override;
    [[nodiscard]] bool rows_apart() const noexcept override;

private:
    // Makes all of `list` the current block, or gives false if no one segment holds it.
    bool enter_whole(const ofishim_pieces &list) noexcept;

    const TargetMap &space_;
    int rank_;
    std::span<const ofishim_pieces> lists_;
    size_t list_ = 0; // The next list, and the next piece of that list.
    size_t piece_ = 0;
    Segment current_;
    RowList places_{};
    mutable std::optional<bool> apart_; // Kept, since the router asks for each segment.
};

inline void require_whole_elements(size_t length, size_t element)
{
    if (!is_whole(length, element)) {
        fail(OFISHIM_ERR_ARGUMENT, "%zd bytes are not a whole number of %zu-byte elements",
             static_cast<ssize_t>(length), element);
    }
}

} // namespace ofishim
