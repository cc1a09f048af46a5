// A one-sided operation on one peer: an action, and an iterator over the blocks that it applies to.
// Its maker has checked the arguments and found the segments.
#pragma once

#include "kernels/layout.hpp"
#include "memory/segment.hpp"
#include "rma/action.hpp"
#include "rma/run_list.hpp"

namespace ofishim {

namespace device {
class Gpu;
}

// This class has one block, and those derived from it have more. None is empty.
class Operation {
public:
    Operation(const Segment &target, const Action &what, const Block &first) noexcept
        : action(what), segment(&target), block(first), bytes(first.bytes()), rows(first.rows),
          span(first.remote_extent())
    {
    }
    Operation(const Operation &) = delete;
    Operation &operator=(const Operation &) = delete;
    virtual ~Operation() = default;

    // Each is false at the end. Only a vector has several segments, and may meet one many times.
    virtual bool next_block() noexcept { return false; }
    virtual bool next_segment() { return false; }
    // From the end, back to the first block.
    virtual void rewind() {}

    // Goes through to the end. Listed rows are visited one by one.
    template <class Visit> void for_each_block(Visit &&visit)
    {
        do {
            do {
                if (block.list == nullptr) visit(block);
                for (size_t row = 0; block.list != nullptr && row < block.rows; ++row)
                    visit(block.row(row));
            } while (next_block());
        } while (next_segment());
    }

    // True only if no two rows write the same byte, so that their order does not matter.
    [[nodiscard]] virtual bool rows_apart() const noexcept
    {
        return block.rows == 1 || std::min(block.local_stride, block.remote_stride) >= block.width;
    }
    [[nodiscard]] size_t mean_width() const noexcept { return bytes / rows; }
    [[nodiscard]] bool contiguous() const noexcept { return rows == 1 && span != 0; }

    [[nodiscard]] bool has_one_block() const noexcept
    {
        return block.list == nullptr && block.bytes() == bytes;
    }

    const Action action;
    const Segment *segment; // Of `block`.
    Block block;

    // Of all the blocks together.
    size_t bytes;
    size_t rows;
    size_t span; // From the first remote byte to the last; 0 if the rows follow no strides.

    ListedTransfer *listed = nullptr; // All of it again, in the form that batches prefer.
    bool leads = false;               // The next operation on its peer must not overtake it.
    bool reply_optional = false;      // A compare-and-swap that need not wait to fill `previous`.
    bool may_combine = true;          // A fetch-and-add may travel with the neighbours'.
    bool keeps_copies = false;        // A get that may repeat. The router finds that out.
    bool on_device = false;           // Its segment or a buffer is. The engine finds that out.
    device::Gpu *local_gpu = nullptr; // The NIC is to reach the local rows on this device.
};

class StridedOperation final : public Operation {
public:
    StridedOperation(const Segment &target, const Action &what, const Block &first,
                     const Shape &shape) noexcept
        : Operation(target, what, first), shape_(shape)
    {
        bytes = shape.bytes();
        rows = bytes / shape.width();
        span = shape.remote_extent();
    }

    bool next_block() noexcept override { return shape_.advance(block, position_); }
    [[nodiscard]] bool rows_apart() const noexcept override { return shape_.rows_apart(); }

private:
    const Shape &shape_;
    Shape::Position position_{};
};

class LayoutOperation final : public Operation {
public:
    // `most_rows` is that of the layout with the most.
    LayoutOperation(const Segment &target, const Action &what, const LayoutWalk &walk,
                    size_t most_rows) noexcept
        : Operation(target, what, {}), start_(walk), rest_(walk)
    {
        block = rest_.next();
        bytes = walk.remaining();
        rows = rest_.remaining() == 0 ? block.rows : std::min(most_rows, bytes);
        span = rest_.remaining() == 0 ? block.remote_extent() : 0;
    }

    bool next_block() noexcept override
    {
        if (rest_.remaining() == 0) return false;
        block = rest_.next();
        return true;
    }
    void rewind() override
    {
        rest_ = start_;
        block = rest_.next();
    }
    // The API forbids a destination that lists a byte twice.
    [[nodiscard]] bool rows_apart() const noexcept override
    {
        return span == 0 || Operation::rows_apart();
    }

private:
    const LayoutWalk &start_;
    LayoutWalk rest_;
};

// Layouts of many short runs, cut into listed pieces of one width. A block for each run would cost
// more than moving it.
class PiecewiseOperation final : public Operation {
public:
    struct Sides {
        LayoutCursor remote;
        LayoutCursor local;
    };

    // The width of the pieces, or 0 if these layouts are better left in runs. A block costs most
    // where it `asks_for_reply`.
    static size_t grain_for(const Layout &remote, const Layout &local,
                            bool asks_for_reply = false) noexcept
    {
        constexpr size_t many_runs = 16;
        const size_t grain = std::min({remote.grain(), local.grain(), RunList::widest_unit});
        const size_t longest = (asks_for_reply ? 32 : 8) * grain;
        const auto has_short_runs = [longest](const Layout &layout) {
            return layout.runs() >= many_runs && layout.bytes() / layout.runs() <= longest;
        };
        return has_short_runs(remote) || has_short_runs(local) ? grain : 0;
    }

    // `bounds` are those of the remote pieces.
    PiecewiseOperation(const Segment &target, const Action &what, const Sides &sides, Bounds bounds,
                       size_t grain, size_t length) noexcept
        : Operation(target, what, {}), start_(sides), rest_(sides), list_{{}, {}, bounds}
    {
        block = Block::listed(list_, grain, 0);
        bytes = length;
        rows = left_ = length / grain;
        span = 0;
        next_block();
    }

    bool next_block() noexcept override
    {
        if (left_ == 0) return false;
        block.rows = std::min(left_, remote_.size());
        left_ -= block.rows;
        const std::span table(remote_.data(), block.rows);
        const Places places = rest_.remote.take_pieces(block.width, table);
        // The routes move remote addresses by a table's bias.
        for (size_t row = 0; !places.listed && row < block.rows; ++row)
            table[row] = places.address(row);
        list_.remote = Places::table(table.data());
        list_.local = rest_.local.take_pieces(block.width, {local_.data(), block.rows});
        return true;
    }
    void rewind() override
    {
        rest_ = start_;
        left_ = rows;
        next_block();
    }
    [[nodiscard]] bool rows_apart() const noexcept override { return true; }

private:
    static constexpr size_t pieces_in_a_block = 256;

    const Sides start_;
    Sides rest_;
    size_t left_;
    RowList list_;
    std::array<uint64_t, pieces_in_a_block> remote_;
    std::array<uint64_t, pieces_in_a_block> local_;
};

} // namespace ofishim
