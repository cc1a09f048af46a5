#include "device/lane.hpp"

#include <algorithm>
#include <bit>
#include <vector>

namespace ofishim::device {
namespace {

constexpr uint32_t block_threads = 256;
// Enough to fill the largest devices. Each thread then takes several units.
constexpr uint32_t most_threads = 1U << 19;
constexpr uint32_t most_blocks_along_y = 65535;

uint64_t end_of(const Move &move)
{
    return move.to + (move.rows - 1) * move.to_stride + move.width;
}

bool may_overlap(std::span<const Move> moves)
{
    const auto rows_overlap = [](const Move &move) {
        return move.rows > 1 && move.to_stride < move.width;
    };
    const auto runs_into = [](const Move &one, const Move &next) { return end_of(one) > next.to; };
    if (std::ranges::any_of(moves, rows_overlap)) return true;
    if (std::ranges::adjacent_find(moves, runs_into) == moves.end()) return false;
    std::vector sorted(moves.begin(), moves.end());
    std::ranges::sort(sorted, {}, &Move::to);
    return std::ranges::adjacent_find(sorted, runs_into) != sorted.end();
}

// Whether two elements that share a byte share all of them, and so a thread.
bool elements_coincide(const Work &work, std::span<const Move> moves)
{
    return work.kind == Work::copy || std::ranges::all_of(moves, [&](const Move &move) {
               return move.to % work.unit == moves[0].to % work.unit &&
                      (move.rows == 1 || move.to_stride % work.unit == 0);
           });
}

// Powers of two along x and y.
Grid threads_for(const Work &work, std::span<const Move> moves)
{
    const auto up_to = [](uint64_t wanted, uint32_t limit) {
        return std::bit_ceil(static_cast<uint32_t>(std::min<uint64_t>(wanted, limit)));
    };
    const uint64_t widest = std::ranges::max(moves, {}, &Move::width).width;
    const uint32_t x = up_to((widest + work.unit - 1) / work.unit, most_threads);
    if (may_overlap(moves)) return {elements_coincide(work, moves) ? x : 1, 1, 1};
    const uint32_t y = up_to(std::ranges::max(moves, {}, &Move::rows).rows,
                             std::min(most_threads / x, std::bit_floor(most_blocks_along_y)));
    return {x, y, std::min(static_cast<uint32_t>(moves.size()), most_threads / x / y)};
}

} // namespace

Lane::Lane(DriverContext &context) : context_(context), stream_(context.open_stream())
{
    try {
        pinned_ = static_cast<std::byte *>(
            context.allocate_pinned(2 * slot_bytes + most_moves * sizeof(Move)));
    } catch (...) {
        context.close_stream(stream_);
        throw;
    }
}

Lane::~Lane()
{
    context_.close_stream(stream_);
    context_.free_pinned(pinned_);
}

void Lane::start(const Work &work, std::span<const Move> moves)
{
    wait();
    busy_ = true;
    const Move &first = moves.front();
    if (work.kind == Work::copy && moves.size() == 1 && first.rows == 1)
        return context_.copy(stream_, first.to, first.from, first.width);

    auto *table = reinterpret_cast<Move *>(slot(2));
    std::ranges::copy(moves, table);
    const Grid threads = threads_for(work, moves);
    const uint32_t x = std::min(threads.x, block_threads);
    const uint32_t y = std::min(threads.y, block_threads / x);
    context_.launch(stream_, {work, first, table, moves.size()},
                    {threads.x / x, threads.y / y, threads.z}, {x, y, 1});
}

void Lane::start_zeroing(uint64_t address, size_t length)
{
    wait();
    busy_ = true;
    context_.zero(stream_, address, length);
}

void Lane::wait()
{
    if (std::exchange(busy_, false)) context_.wait(stream_);
}

} // namespace ofishim::device
