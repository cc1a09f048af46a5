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

PieceLists::PieceLists(const TargetMap &space, int rank, std::span<const ofishim_pieces> lists,
                       Verb verb, size_t element)
    : space_(space), rank_(rank), lists_(lists)
{
    space.require_rank(rank);
    for (const ofishim_pieces &list : lists) {
        const ptrdiff_t index = &list - lists.data();
        if (list.count > PTRDIFF_MAX / sizeof(void *) || list.length > PTRDIFF_MAX) {
            fail(OFISHIM_ERR_ARGUMENT, "list %td has a negative size: %zd pieces of %zd bytes",
                 index, static_cast<ssize_t>(list.count), static_cast<ssize_t>(list.length));
        }
        if (list.count == 0 || list.length == 0) continue;
        require_whole_elements(list.length, element);
        if (list.local == nullptr || list.remote == nullptr ||
            std::find(list.local, list.local + list.count, nullptr) != list.local + list.count) {
            fail(OFISHIM_ERR_ARGUMENT, "list %td has a null pointer", index);
        }
        last_segment_ = whole(list, last_run_);
        if (last_segment_.peer != nullptr) space.require_access(last_segment_, verb);
        for (size_t piece = 0; last_segment_.peer == nullptr && piece < list.count; ++piece) {
            uint64_t place = list.remote[piece];
            (void)space.locate(rank, place, list.length, verb);
        }
    }
}

Segment PieceLists::whole(const ofishim_pieces &list, PieceRun &run) const noexcept
{
    const Bounds offsets = bounds_of(Places::table(list.remote), list.count);
    uint64_t extent = 0;
    if (__builtin_add_overflow(offsets.highest - offsets.lowest, list.length, &extent)) return {};
    uint64_t lowest = offsets.lowest;
    const Segment segment = space_.find(rank_, lowest, extent);
    const uint64_t bias = lowest - offsets.lowest;
    run = {Places::table(list.local),
           Places::table(list.remote, sizeof(uint64_t), bias),
           list.length,
           list.count,
           {lowest, offsets.highest + bias}};
    return segment;
}

void PieceLists::preview(const std::function<void(const Segment &, const PieceRun &)> &visit) const
{
    PieceLists rest = *this;
    PieceRun run{};
    while (const Segment *segment = rest.next(run)) visit(*segment, run);
}

const Segment *PieceLists::next(PieceRun &run)
{
    while (!lists_.empty() && (piece_ == lists_[0].count || lists_[0].length == 0)) {
        lists_ = lists_.subspan(1);
        piece_ = 0;
    }
    if (lists_.empty()) return nullptr;
    const ofishim_pieces &list = lists_[0];
    if (piece_ == 0) {
        run = last_run_;
        current_ = lists_.size() == 1 ? last_segment_ : whole(list, run);
        if (current_.peer != nullptr) {
            piece_ = list.count;
            return &current_;
        }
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
    run = {Places::table(list.local + first), remote, list.length, piece_ - first,
           bounds_of(remote, piece_ - first)};
    return &current_;
}

} // namespace ofishim
