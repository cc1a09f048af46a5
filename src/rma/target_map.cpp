#include "rma/target_map.hpp"

#include "rma/window.hpp"

#include <cinttypes>

namespace ofishim {

void TargetMap::require_rank(int rank) const
{
    if (window_ != nullptr) {
        if (static_cast<size_t>(rank) < parts_->size()) return;
        fail(OFISHIM_ERR_ARGUMENT, "there is no rank %d in this window: its ranks are 0 to %zu",
             rank, parts_->size() - 1);
    }
    PeerTable &peers = engine_.transport().peers();
    if (peers.member(rank) != nullptr) return;
    const ProgressGuard guard(engine_.transport().mutex());
    if (const Peer &peer = peers.at(rank); peer.removed) fail_unusable(peer);
}

void TargetMap::flush() const
{
    if (window_ == nullptr) return engine_.flusher().flush_all();
    window_->flush();
}

void TargetMap::fail_to_locate(int rank, uint64_t offset, uint64_t extent) const
{
    require_rank(rank);
    if (extent > PTRDIFF_MAX) {
        fail(OFISHIM_ERR_ARGUMENT, "the length is negative: %" PRId64,
             static_cast<int64_t>(extent));
    }
    if (window_ != nullptr) {
        fail(OFISHIM_ERR_RANGE,
             "%" PRIu64 " bytes at offset %" PRIu64 " are outside rank %d's part of the window, "
             "which has %" PRIu64 " bytes",
             extent, offset, rank, parts_->length(static_cast<size_t>(rank)));
    }
    if (const Segment start = directory_.find(rank, offset, 1); start.peer != nullptr) {
        fail(OFISHIM_ERR_RANGE,
             "%" PRIu64 " bytes at address %#" PRIx64
             " of peer %d run outside their region, which has "
             "%" PRIu64 " bytes from %#" PRIx64,
             extent, offset, rank, start.length, start.base);
    }
    fail(OFISHIM_ERR_RANGE,
         "address %#" PRIx64 " is outside every region of peer %d that is known here", offset,
         rank);
}

VectorOperation::VectorOperation(const TargetMap &space, int rank, const Action &what,
                                 std::span<const ofishim_pieces> lists)
    : Operation(current_, what, Block::listed(places_, 0, 0)), space_(space), rank_(rank),
      lists_(lists)
{
    span = 0;
    bool whole = false;
    space.require_rank(rank);
    for (const ofishim_pieces &list : lists) {
        const ptrdiff_t index = &list - lists.data();
        if (list.count > PTRDIFF_MAX / sizeof(void *) || list.length > PTRDIFF_MAX) {
            fail(OFISHIM_ERR_ARGUMENT, "list %td has a negative size: %zd pieces of %zd bytes",
                 index, static_cast<ssize_t>(list.count), static_cast<ssize_t>(list.length));
        }
        if (list.count == 0 || list.length == 0) continue;
        require_whole_elements(list.length, action.element());
        if (list.local == nullptr || list.remote == nullptr ||
            std::find(list.local, list.local + list.count, nullptr) != list.local + list.count) {
            fail(OFISHIM_ERR_ARGUMENT, "list %td has a null pointer", index);
        }
        whole = enter_whole(list);
        if (whole) space.require_access(current_, action.verb);
        for (size_t piece = 0; !whole && piece < list.count; ++piece) {
            uint64_t place = list.remote[piece];
            (void)space.locate(rank, place, list.length, action.verb);
        }
        bytes += list.count * list.length;
        rows += list.count;
    }
    // A lone list, which is the usual case, has been entered already.
    list_ = lists.size();
    if (!whole || block.rows != rows) rewind();
}

bool VectorOperation::enter_whole(const ofishim_pieces &list) noexcept
{
    const Bounds offsets = bounds_of(Places::table(list.remote), list.count);
    uint64_t extent = 0;
    if (__builtin_add_overflow(offsets.highest - offsets.lowest, list.length, &extent))
        return false;
    uint64_t lowest = offsets.lowest;
    current_ = space_.find(rank_, lowest, extent);
    const uint64_t bias = lowest - offsets.lowest;
    places_ = {Places::table(list.local),
               Places::table(list.remote, sizeof(uint64_t), bias),
               {lowest, offsets.highest + bias}};
    block.width = list.length;
    block.rows = list.count;
    return current_.peer != nullptr;
}

void VectorOperation::rewind()
{
    list_ = piece_ = 0;
    next_segment();
}

bool VectorOperation::next_segment()
{
    while (list_ != lists_.size() && (piece_ == lists_[list_].count || lists_[list_].length == 0)) {
        ++list_;
        piece_ = 0;
    }
    if (list_ == lists_.size()) return false;
    const ofishim_pieces &list = lists_[list_];
    if (piece_ == 0 && enter_whole(list)) {
        piece_ = list.count;
        return true;
    }
    // Only by address can a list reach into several segments, so there is no bias here.
    uint64_t place = list.remote[piece_];
    current_ = space_.find(rank_, place, list.length);
    if (current_.peer == nullptr)
        fail(OFISHIM_ERR_RANGE, "another thread has freed a region while a vector was using it");
    const size_t first = piece_++;
    for (; piece_ < list.count; ++piece_) {
        place = list.remote[piece_];
        if (space_.find(rank_, place, list.length).region != current_.region) break;
    }
    const Places remote = Places::table(list.remote + first);
    places_ = {Places::table(list.local + first), remote, bounds_of(remote, piece_ - first)};
    block = Block::listed(places_, list.length, piece_ - first);
    return true;
}

// Without allocating, only so many pieces can be sorted. More must come in rising order.
bool VectorOperation::rows_apart() const noexcept
{
    if (apart_) return *apart_;
    struct Range {
        uint64_t start;
        uint64_t end;
    };
    std::array<Range, 512> ranges; // Only `count` are set.
    size_t count = 0;
    uint64_t end = 0;
    bool rising = true;
    for (const ofishim_pieces &list : lists_) {
        const Places places =
            action.verb == Verb::get ? Places::table(list.local) : Places::table(list.remote);
        for (size_t piece = 0; list.length != 0 && piece < list.count; ++piece) {
            const uint64_t start = places.address(piece);
            rising = rising && start >= end;
            end = start + list.length;
            if (count < ranges.size()) ranges[count++] = {start, end};
        }
    }
    if (rising || rows > count) return apart_.emplace(rising);
    const std::span all(ranges.data(), count);
    std::ranges::sort(all, {}, &Range::start);
    const auto overlap = [](Range low, Range high) { return low.end > high.start; };
    return apart_.emplace(std::ranges::adjacent_find(all, overlap) == all.end());
}

} // namespace ofishim
