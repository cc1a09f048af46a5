#include "rma/cross_memory_route.hpp"

#include "rma/engine.hpp"

namespace ofishim {
namespace {

// An owner that takes its memory back waits for one system call.
constexpr size_t most_bytes_in_a_call = size_t{4} << 20;
constexpr size_t most_rows_in_a_call = 64;

// The rows of one operation on one segment.
class Transfer {
public:
    Transfer(Engine &engine, const LocalRanks &local_ranks, const Operation &operation) noexcept
        : engine_(engine), segment_(*operation.segment), action_(operation.action),
          memory_(*local_ranks.cross_memory(segment_.peer->number)),
          stripes_(*local_ranks.stripes(segment_.peer->number)),
          needs_(CrossMemoryRoute::needs_of(operation))
    {
    }

    void add(const Block &row)
    {
        const size_t limit = action_.copies() ? most_bytes_in_a_call : stripe_turn_bytes;
        for (Slicer slicer(row); slicer.remaining() != 0;) {
            const Block slice = slicer.next(limit);
            if (action_.copies()) {
                gather(slice);
            } else if (!try_update(slice)) {
                send(slice);
            }
        }
    }

    void copy_gathered()
    {
        const size_t count = std::exchange(count_, 0);
        bytes_ = 0;
        if (count == 0 || CrossMemory::Visit(memory_, needs_)
                              .copy(needs_.writes, {local_.data(), count}, remote_.data()))
            return;
        for (size_t index = 0; index < count; ++index) {
            send(Block::one_row(local_[index].iov_base,
                                reinterpret_cast<uint64_t>(remote_[index].iov_base),
                                local_[index].iov_len));
        }
    }

    [[nodiscard]] RouteKind taken() const noexcept { return taken_; }

private:
    void gather(const Block &row)
    {
        if (count_ == most_rows_in_a_call || bytes_ + row.width > most_bytes_in_a_call)
            copy_gathered();
        local_[count_] = {row.local, row.width};
        remote_[count_++] = {reinterpret_cast<void *>(row.remote), row.width};
        bytes_ += row.width;
    }

    // False if it has done nothing.
    bool try_update(const Block &row)
    {
        if (row.width > room_) {
            buffer_ = std::make_unique_for_overwrite<std::byte[]>(row.width);
            room_ = row.width;
        }
        const iovec local{buffer_.get(), row.width};
        const iovec remote{reinterpret_cast<void *>(row.remote), row.width};
        const StripeLock lock(stripes_, stripes_of(row.remote, row.width));
        const CrossMemory::Visit visit(memory_, needs_);
        if (!visit.copy(false, {&local, 1}, &remote)) return false;
        const bool changes =
            action_.sends() && (action_.expected == nullptr ||
                                std::memcmp(buffer_.get(), action_.expected, row.width) == 0);
        direct::update_row(engine_.kernels(), buffer_.get(), action_, row);
        // Some of it may have been written, so it cannot be sent again.
        if (changes && !visit.copy(true, {&local, 1}, &remote)) {
            fail(OFISHIM_ERR_PEER, "%s died or unmapped its memory during an update of it",
                 describe(*segment_.peer).c_str());
        }
        return true;
    }

    // The target refuses it if it should, with the error that any other route would give.
    void send(const Block &row)
    {
        Operation step(segment_, action_, row);
        taken_ = engine_.dispatch(step, nullptr);
        engine_.keep_order_in_memory(segment_);
    }

    Engine &engine_;
    const Segment &segment_;
    const Action &action_;
    const CrossMemory &memory_;
    const Stripes &stripes_;
    const Grant needs_;
    RouteKind taken_ = RouteKind::cross_memory;
    std::array<iovec, most_rows_in_a_call> local_; // Only `count_` of each are set.
    std::array<iovec, most_rows_in_a_call> remote_;
    size_t count_ = 0;
    size_t bytes_ = 0;
    std::unique_ptr<std::byte[]> buffer_;
    size_t room_ = 0;
};

} // namespace

// Rows that follow no strides may lie anywhere in the part, which no dynamic window grants.
Grant CrossMemoryRoute::needs_of(const Operation &operation) noexcept
{
    const Segment &segment = *operation.segment;
    const bool writes = operation.action.sends();
    if (operation.span == 0)
        return {segment.region, segment.base, segment.base + segment.length, writes};
    const uint64_t start = operation.block.remote;
    return {segment.region, start, start + operation.span, writes};
}

RouteKind CrossMemoryRoute::start(Operation &operation, Submission * /*submission*/)
{
    Transfer transfer(engine_, local_ranks_, operation);
    do {
        for (size_t row = 0; row < operation.block.rows; ++row)
            transfer.add(operation.block.row(row));
    } while (operation.next_block());
    transfer.copy_gathered();
    return transfer.taken();
}

} // namespace ofishim
