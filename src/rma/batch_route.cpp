#include "rma/batch_route.hpp"

namespace ofishim {
namespace {

using wire::BlockRecord;
using wire::Kind;
using wire::PiecesRecord;
using wire::ReplyStatus;

// A batch with less room than this is sent, not topped up with a sliver.
constexpr size_t smallest_slice = 256;
constexpr size_t address_bytes = sizeof(uint64_t);

// Where one record's reply goes. If `first` is null, a table of `count` pointers follows.
struct Note {
    ofishim_ticket ticket;
    uint32_t width;
    size_t count;
    std::byte *first;
    size_t stride;
    uint64_t region;
};

BlockRecord block_record(Kind kind, const Action &action, const Segment &segment,
                         const Block &slice, size_t data_bytes)
{
    return {wire::rma_head(kind, wire::detail_of(action), sizeof(BlockRecord) + data_bytes),
            segment.region,
            slice.remote,
            slice.remote_stride,
            static_cast<uint32_t>(slice.width),
            static_cast<uint32_t>(slice.rows)};
}

void store_addresses(std::byte *to, size_t step, const Places &places, size_t count)
{
    for (size_t index = 0; index < count; ++index) store(to + index * step, places.address(index));
}

} // namespace

// Room for `count` more pieces, in the batch's last record if that is of the same sort.
std::byte *BatchRoute::add_pieces(Message &batch, const Segment &segment, const Action &action,
                                  size_t width, size_t count)
{
    if (!ends_in_pieces(batch, segment, action, width)) {
        batch.add(PiecesRecord{
            wire::rma_head(pieces_kind(action), wire::detail_of(action), sizeof(PiecesRecord)),
            segment.region, static_cast<uint32_t>(width), 0});
    }
    return extend_pieces(batch, width, count);
}

// The open batch starts at `sent`, so an acknowledgement of anything later covers it.
void BatchRoute::note_written(const Segment &segment) const noexcept
{
    states_[*segment.peer].written = sender_.stream(*segment.peer).sent + 1;
}

void BatchRoute::transfer(Issue &issue, const Segment &segment, const Action &action,
                          const Block &block) const
{
    if (action.verb == Verb::get) return read(issue, segment, block);
    write(issue, segment, action, block);
}

void BatchRoute::transfer(Issue &issue, const Segment &segment, const Action &action,
                          const PieceRun &run) const
{
    if (action.verb == Verb::get) return read(issue, segment, run);
    write(issue, segment, action, run);
}

void BatchRoute::write(Issue &issue, const Segment &segment, const Action &action,
                       const Block &block) const
{
    const bool zero_copy = action.scale == nullptr && sender_.suits_zero_copy(block.width);
    if (zero_copy) issue.open(segment);
    for (Slicer slicer(block); slicer.remaining() != 0;) {
        Message &batch =
            sender_.batch(issue.lock, issue.peer,
                          {sizeof(BlockRecord) + std::min(slicer.remaining(), smallest_slice)});
        const Block slice = slicer.next(batch.space_left().records - sizeof(BlockRecord));
        const bool is_part = segment.on_device && slicer.remaining() != 0;
        const Kind kind = action.verb != Verb::put ? Kind::add_block
                          : is_part                ? Kind::put_part
                                                   : Kind::put_block;
        note_written(segment);
        if (zero_copy && slice.rows == 1 && !batch.has_zero_copy() &&
            sender_.suits_zero_copy(slice.width)) {
            batch.add(block_record(kind, action, segment, slice, 0));
            batch.add_zero_copy({slice.local, slice.width}, issue.add_part());
            // A flush is likely to follow the last one, and then finds its reply on the way.
            sender_.send(issue.lock, issue.peer, slicer.remaining() == 0);
            continue;
        }
        std::byte *data = batch.add(block_record(kind, action, segment, slice, slice.bytes()));
        action.packer(kernels_)(Places::spaced(data, slice.width),
                                Places::spaced(slice.local, slice.local_stride), slice.width,
                                slice.rows, action.scale);
    }
}

void BatchRoute::write(Issue &issue, const Segment &segment, const Action &action,
                       const PieceRun &run) const
{
    const size_t entry = address_bytes + run.width;
    for (size_t done = 0; done < run.count;) {
        Message &batch = sender_.batch(issue.lock, issue.peer, {sizeof(PiecesRecord) + entry});
        const size_t count =
            std::min(run.count - done, (batch.space_left().records - sizeof(PiecesRecord)) / entry);
        std::byte *entries = add_pieces(batch, segment, action, run.width, count);
        store_addresses(entries, entry, run.remote.from(done), count);
        action.packer(kernels_)(Places::spaced(entries + address_bytes, entry),
                                run.local.from(done), run.width, count, action.scale);
        note_written(segment);
        done += count;
    }
}

void BatchRoute::write_piece(Message &batch, const Segment &segment, const Action &action,
                             uint64_t address, const void *source, size_t width) const
{
    std::byte *entry = add_pieces(batch, segment, action, width, 1);
    store(entry, address);
    if (action.scale == nullptr) {
        move_bytes(entry + address_bytes, source, width);
    } else {
        action.packer(kernels_)(Places::spaced(entry + address_bytes, 0), Places::spaced(source, 0),
                                width, 1, action.scale);
    }
    note_written(segment);
}

void BatchRoute::read(Issue &issue, const Segment &segment, const Block &block) const
{
    issue.open(segment);
    for (Slicer slicer(block); slicer.remaining() != 0;) {
        Message &batch = sender_.batch(
            issue.lock, issue.peer,
            {sizeof(BlockRecord),
             sizeof(ReplyStatus) + std::min(slicer.remaining(), smallest_slice), sizeof(Note)});
        const Block slice = slicer.next(batch.space_left().reply - sizeof(ReplyStatus));
        batch.add(block_record(Kind::get_block, {Verb::get}, segment, slice, 0));
        store(batch.expect(sizeof(ReplyStatus) + slice.bytes(), sizeof(Note)),
              Note{issue.add_part(), static_cast<uint32_t>(slice.width), slice.rows, slice.local,
                   slice.local_stride, segment.region});
    }
}

void BatchRoute::read(Issue &issue, const Segment &segment, const PieceRun &run) const
{
    issue.open(segment);
    const auto width = static_cast<uint32_t>(run.width);
    for (size_t done = 0; done < run.count;) {
        Message &batch = sender_.batch(issue.lock, issue.peer,
                                       {sizeof(PiecesRecord) + address_bytes,
                                        sizeof(ReplyStatus) + width, sizeof(Note) + address_bytes});
        const BatchSpace room = batch.space_left();
        const size_t count =
            std::min({run.count - done, (room.records - sizeof(PiecesRecord)) / address_bytes,
                      (room.reply - sizeof(ReplyStatus)) / width,
                      (room.notes - sizeof(Note)) / address_bytes});
        const size_t table = count * address_bytes;
        const PiecesRecord record{wire::rma_head(Kind::get_pieces, 0, sizeof record + table),
                                  segment.region, width, static_cast<uint32_t>(count)};
        store_addresses(batch.add(record), address_bytes, run.remote.from(done), count);
        std::byte *note = batch.expect(sizeof(ReplyStatus) + count * width, sizeof(Note) + table);
        store(note, Note{issue.add_part(), width, count, nullptr, 0, segment.region});
        store_addresses(note + sizeof(Note), address_bytes, run.local.from(done), count);
        done += count;
    }
}

void BatchRoute::fetch(Issue &issue, const Segment &segment, const Action &action,
                       const Block &operands, const Block &previous) const
{
    const bool sends = action.op != OFISHIM_OP_NONE;
    issue.open(segment);
    for (Slicer sources(operands), results(previous); results.remaining() != 0;) {
        const size_t least = std::min(results.remaining(), smallest_slice);
        Message &batch =
            sender_.batch(issue.lock, issue.peer,
                          {sizeof(BlockRecord) + least, sizeof(ReplyStatus) + least, sizeof(Note)});
        const BatchSpace room = batch.space_left();
        const size_t limit = std::min(sends ? room.records - sizeof(BlockRecord) : SIZE_MAX,
                                      room.reply - sizeof(ReplyStatus));
        const Block source = sources.next(limit);
        const Block result = results.next(limit);
        std::byte *data = batch.add(
            block_record(Kind::fetch_block, action, segment, source, sends ? source.bytes() : 0));
        if (sends) {
            kernels_.copy(Places::spaced(data, source.width),
                          Places::spaced(source.local, source.local_stride), source.width,
                          source.rows, nullptr);
        }
        store(batch.expect(sizeof(ReplyStatus) + result.bytes(), sizeof(Note)),
              Note{issue.add_part(), static_cast<uint32_t>(result.width), result.rows, result.local,
                   result.local_stride, segment.region});
    }
}

void BatchRoute::atomic(Issue &issue, const Segment &segment, uint64_t address,
                        const Atomic &atomic, void *previous) const
{
    constexpr std::array kinds{Kind::fetch_add, Kind::swap, Kind::compare_swap};
    const auto width = static_cast<uint32_t>(size_of(atomic.type));
    const BatchSpace need{sizeof(wire::AtomicRecord), sizeof(ReplyStatus) + width, sizeof(Note)};
    issue.open(segment);
    Message &batch = sender_.batch(issue.lock, issue.peer, need);
    batch.add(wire::AtomicRecord{
        wire::rma_head(kinds[static_cast<size_t>(atomic.verb)], atomic.type, need.records),
        segment.region, address, atomic.operand, atomic.expected});
    store(batch.expect(need.reply, need.notes),
          Note{issue.add_part(), width, 1, static_cast<std::byte *>(previous), 0, segment.region});
}

void BatchRoute::compare_store(Issue &issue, const Segment &segment, uint64_t address,
                               int64_t expected, int64_t wanted) const
{
    constexpr size_t length = sizeof(wire::AtomicRecord);
    sender_.batch(issue.lock, issue.peer, {length})
        .add(wire::AtomicRecord{wire::rma_head(Kind::compare_store, OFISHIM_INT64, length),
                                segment.region, address, wanted, expected});
    note_written(segment);
}

bool BatchRoute::unpack_reply(wire::Bytes notes, wire::Bytes data) const noexcept
{
    Note note{};
    ReplyStatus status = 0;
    bool barred = false;
    while (wire::take(notes, note) && wire::take(data, status)) {
        const bool listed = note.first == nullptr;
        if (status == OFISHIM_OK) {
            kernels_.copy(listed ? Places::table(notes.data())
                                 : Places::spaced(note.first, note.stride),
                          Places::spaced(data.data(), note.width), note.width, note.count, nullptr);
        }
        operations_.finish_part(
            note.ticket, status == OFISHIM_OK ? OFISHIM_OK : wire::refusal(status), note.region);
        barred = barred || status == OFISHIM_ERR_LOCK_LOST;
        notes = notes.subspan(listed ? note.count * address_bytes : 0);
        data = data.subspan(note.count * note.width);
    }
    return barred;
}

} // namespace ofishim
