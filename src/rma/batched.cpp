#include "rma/batched.hpp"

namespace ofishim {
namespace {

using wire::AnswerStatus;
using wire::BlockRecord;
using wire::Kind;
using wire::PiecesRecord;

// A batch with less room than this is sent, not topped up with a sliver.
constexpr size_t smallest_slice = 256;
constexpr size_t address_bytes = sizeof(uint64_t);

// Where one record's answer goes. If `first` is null, a table of `count` pointers follows.
struct Note {
    ofishim_ticket ticket;
    uint32_t width;
    size_t count;
    std::byte *first;
    size_t stride;
};

BlockRecord block_record(Kind kind, ofishim_type type, const Segment &segment, const Block &slice,
                         size_t data_bytes)
{
    return {wire::rma_head(kind, type, sizeof(BlockRecord) + data_bytes),
            segment.region,
            slice.remote,
            slice.remote_stride,
            static_cast<uint32_t>(slice.width),
            static_cast<uint32_t>(slice.rows)};
}

// Room for `count` more pieces, in the batch's last record if that is of the same sort.
std::byte *add_pieces(Message &batch, const Segment &segment, const Action &action, size_t width,
                      size_t count)
{
    if (!BatchRoute::ends_in_pieces(batch, segment, action, width)) {
        batch.add(PiecesRecord{
            wire::rma_head(BatchRoute::pieces_kind(action), action.type, sizeof(PiecesRecord)),
            segment.region, static_cast<uint32_t>(width), 0});
    }
    return BatchRoute::extend_pieces(batch, width, count);
}

void store_addresses(std::byte *to, size_t step, const Places &places, size_t count)
{
    for (size_t index = 0; index < count; ++index) store(to + index * step, places.address(index));
}

// The open batch starts at `sent`, so an acknowledgement of anything later covers it.
void note_written(Segment &segment)
{
    segment.written = segment.link->written = segment.link->sent + 1;
}

} // namespace

void BatchRoute::write(ProgressLock &turn, Operations::Issue &issue, Segment &segment,
                       const Action &action, const Block &block) const
{
    const Kind kind = action.verb == Verb::put ? Kind::put_block : Kind::add_block;
    const Transport &transport = turn.transport();
    const bool lend = action.scale == nullptr && transport.worth_borrowing(block.width);
    if (lend) issue.open(segment);
    for (Slicer slicer(block); slicer.remaining() != 0;) {
        Message &batch = turn.batch(
            *segment.link, {sizeof(BlockRecord) + std::min(slicer.remaining(), smallest_slice)});
        const Block slice = slicer.next(batch.room().records - sizeof(BlockRecord));
        note_written(segment);
        if (lend && slice.rows == 1 && !batch.has_borrowed() &&
            transport.worth_borrowing(slice.width)) {
            batch.add(block_record(kind, action.type, segment, slice, 0));
            batch.borrow({slice.local, slice.width}, issue.add_part());
            // A flush is likely to follow the last one, and then finds its answer on the way.
            turn.send(*segment.link, slicer.remaining() == 0);
            continue;
        }
        std::byte *data = batch.add(block_record(kind, action.type, segment, slice, slice.bytes()));
        action.packer(kernels_)(Places::spaced(data, slice.width),
                                Places::spaced(slice.local, slice.local_stride), slice.width,
                                slice.rows, action.scale);
    }
}

void BatchRoute::write(ProgressLock &turn, Operations::Issue &issue, Segment &segment,
                       const Action &action, const PieceRun &run) const
{
    if (run.width > piece_bytes) {
        for (size_t index = 0; index < run.count; ++index) {
            write(turn, issue, segment, action, run.block(index));
        }
        return;
    }
    const size_t entry = address_bytes + run.width;
    for (size_t done = 0; done < run.count;) {
        Message &batch = turn.batch(*segment.link, {sizeof(PiecesRecord) + entry});
        const size_t count =
            std::min(run.count - done, (batch.room().records - sizeof(PiecesRecord)) / entry);
        std::byte *entries = add_pieces(batch, segment, action, run.width, count);
        store_addresses(entries, entry, run.remote.from(done), count);
        action.packer(kernels_)(Places::spaced(entries + address_bytes, entry),
                                run.local.from(done), run.width, count, action.scale);
        note_written(segment);
        done += count;
    }
}

void BatchRoute::write_piece(Message &batch, Segment &segment, const Action &action,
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

void BatchRoute::read(ProgressLock &turn, Operations::Issue &issue, const Segment &segment,
                      const Block &block)
{
    issue.open(segment);
    for (Slicer slicer(block); slicer.remaining() != 0;) {
        Message &batch = turn.batch(
            *segment.link,
            {sizeof(BlockRecord),
             sizeof(AnswerStatus) + std::min(slicer.remaining(), smallest_slice), sizeof(Note)});
        const Block slice = slicer.next(batch.room().answer - sizeof(AnswerStatus));
        batch.add(block_record(Kind::get_block, OFISHIM_INT32, segment, slice, 0));
        store(batch.expect(sizeof(AnswerStatus) + slice.bytes(), sizeof(Note)),
              Note{issue.add_part(), static_cast<uint32_t>(slice.width), slice.rows, slice.local,
                   slice.local_stride});
    }
}

void BatchRoute::read(ProgressLock &turn, Operations::Issue &issue, const Segment &segment,
                      const PieceRun &run)
{
    if (run.width > piece_bytes) {
        for (size_t index = 0; index < run.count; ++index) {
            read(turn, issue, segment, run.block(index));
        }
        return;
    }
    issue.open(segment);
    const auto width = static_cast<uint32_t>(run.width);
    for (size_t done = 0; done < run.count;) {
        Message &batch =
            turn.batch(*segment.link, {sizeof(PiecesRecord) + address_bytes,
                                       sizeof(AnswerStatus) + width, sizeof(Note) + address_bytes});
        const Room room = batch.room();
        const size_t count =
            std::min({run.count - done, (room.records - sizeof(PiecesRecord)) / address_bytes,
                      (room.answer - sizeof(AnswerStatus)) / width,
                      (room.notes - sizeof(Note)) / address_bytes});
        const size_t table = count * address_bytes;
        const PiecesRecord record{wire::rma_head(Kind::get_pieces, 0, sizeof record + table),
                                  segment.region, width, static_cast<uint32_t>(count)};
        store_addresses(batch.add(record), address_bytes, run.remote.from(done), count);
        std::byte *note = batch.expect(sizeof(AnswerStatus) + count * width, sizeof(Note) + table);
        store(note, Note{issue.add_part(), width, count, nullptr, 0});
        store_addresses(note + sizeof(Note), address_bytes, run.local.from(done), count);
        done += count;
    }
}

void BatchRoute::atomic(ProgressLock &turn, Operations::Issue &issue, const Segment &segment,
                        uint64_t address, const Atomic &atomic, void *previous)
{
    constexpr std::array kinds{Kind::fetch_add, Kind::swap, Kind::compare_swap};
    const auto width = static_cast<uint32_t>(size_of(atomic.type));
    const Room need{sizeof(wire::AtomicRecord), sizeof(AnswerStatus) + width, sizeof(Note)};
    issue.open(segment);
    Message &batch = turn.batch(*segment.link, need);
    batch.add(wire::AtomicRecord{
        wire::rma_head(kinds[static_cast<size_t>(atomic.verb)], atomic.type, need.records),
        segment.region, address, atomic.operand, atomic.expected});
    store(batch.expect(need.answer, need.notes),
          Note{issue.add_part(), width, 1, static_cast<std::byte *>(previous), 0});
}

void BatchRoute::answered(wire::Bytes notes, wire::Bytes data) const noexcept
{
    Note note{};
    AnswerStatus status = 0;
    while (wire::take(notes, note) && wire::take(data, status)) {
        const bool listed = note.first == nullptr;
        if (status == OFISHIM_OK) {
            kernels_.copy(listed ? Places::table(notes.data())
                                 : Places::spaced(note.first, note.stride),
                          Places::spaced(data.data(), note.width), note.width, note.count, nullptr);
        }
        operations_.finish_part(note.ticket,
                                status == OFISHIM_OK ? OFISHIM_OK : wire::refusal(status));
        notes = notes.subspan(listed ? note.count * address_bytes : 0);
        data = data.subspan(note.count * note.width);
    }
}

} // namespace ofishim
