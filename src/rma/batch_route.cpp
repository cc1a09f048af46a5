#include "rma/batch_route.hpp"

namespace ofishim {
namespace {

using wire::BlockRecord;
using wire::Kind;
using wire::PiecesRecord;
using wire::ReplyStatus;

// A batch with less room than this is sent, not topped up with a sliver.
constexpr size_t smallest_slice = 256;
// A neighbour's ring holds the replies to all such slices that may be under way, so its two ends
// copy at the same time.
constexpr size_t ring_slice = size_t{24} << 10;
constexpr size_t address_bytes = sizeof(uint64_t);

// Where one record's reply goes. If `first` is null, a table of `count` pointers follows.
struct Note {
    ofishim_ticket ticket;
    uint32_t width;
    uint32_t key; // Under which to keep a copy, or 0.
    size_t count;
    std::byte *first;
    size_t stride;
    uint64_t region;
    uint64_t copy = 0; // The position of the one that the request asks about.
};

BlockRecord block_record(Kind kind, unsigned detail, uint64_t region, const Block &slice,
                         size_t data_bytes)
{
    return {wire::rma_head(kind, detail, sizeof(BlockRecord) + data_bytes),
            region,
            slice.remote,
            slice.remote_stride,
            static_cast<uint32_t>(slice.width),
            static_cast<uint32_t>(slice.rows)};
}

// Adds a record for the next slice, whose list it writes. The record ends in room for the bytes,
// unless they are to fit `reply_room`.
size_t add_runs(Message &batch, Kind kind, const Operation &operation, size_t reply_room = 0)
{
    constexpr size_t head = sizeof(wire::RunsRecord);
    const bool has_data = kind != Kind::get_runs;
    const std::span list(batch.next_record() + head, batch.space_left().records - head);
    const RunList::Slice slice =
        operation.listed->remote.next(list, has_data ? list.size() : reply_room, has_data);
    batch.add(
        wire::RunsRecord{wire::rma_head(kind, wire::detail_of(operation.action),
                                        head + slice.list_bytes + (has_data ? slice.bytes : 0)),
                         operation.segment->region, slice.address, slice.extent,
                         static_cast<uint32_t>(slice.repeats), static_cast<uint32_t>(slice.bytes)});
    return slice.bytes;
}

int64_t widened(const void *word, size_t size)
{
    int64_t wide = 0;
    if (size == sizeof wide) return load<int64_t>(word);
    std::memcpy(&wide, word, size);
    return wide;
}

// It takes a copy, which the stores cannot change.
void store_addresses(std::byte *to, size_t step, Places places, size_t count)
{
    if (places.listed && places.step == step && places.bias == 0 && step == address_bytes)
        return move_bytes(to, places.first, count * step);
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
void BatchRoute::note_written(const Submission &submission) const noexcept
{
    submission.state.written = sender_.stream(submission.peer).sent + 1;
}

bool BatchRoute::try_add_record(const Segment &segment, Action action, Block row) const noexcept
{
    Message *batch = sender_.open_batch(*segment.peer);
    if (batch == nullptr || batch->last_record == nullptr ||
        batch->space_left().records < sizeof(PiecesRecord) + address_bytes + row.width)
        return false;
    const auto last = load<wire::Record>(batch->last_record);
    const auto kind = static_cast<Kind>(last.kind);
    if (last.family != wire::Family::rma || (kind != Kind::put_pieces && kind != Kind::add_pieces))
        return false;
    pack_piece(add_pieces(*batch, segment, action, row.width, 1), action, row);
    return true;
}

RouteKind BatchRoute::start(Operation &operation, Submission *submission)
{
    assert_locked();
    const Segment &segment = *operation.segment;
    const Action &action = operation.action;
    const Block &block = operation.block;
    if (operation.listed != nullptr && !operation.keeps_copies) {
        action.receives() ? read_runs(*submission, operation) : write_runs(*submission, operation);
        return RouteKind::batch;
    }
    const auto add_spaced = [&](const Block &rows) LOCKED {
        action.receives() ? read(*submission, segment, action, rows)
                          : write(*submission, segment, action, rows);
    };
    do {
        const bool narrow = block.width <= widest_piece;
        if (action.verb == Verb::atomic) {
            atomic(*submission, operation, block);
        } else if (block.list == nullptr &&
                   (operation.keeps_copies || streams(transport_, operation))) {
            read_in_slices(*submission, operation);
        } else if (block.list != nullptr && narrow) {
            action.receives() ? read_pieces(*submission, segment, block)
                              : write_pieces(*submission, segment, action, block);
        } else if (block.list != nullptr) {
            for (size_t row = 0; row < block.rows; ++row) add_spaced(block.row(row));
        } else if (narrow && block.rows == 1 && !action.receives()) {
            Message &batch = sender_.batch(submission->lock, submission->peer,
                                           {sizeof(PiecesRecord) + address_bytes + block.width});
            pack_piece(add_pieces(batch, segment, action, block.width, 1), action, block);
            note_written(*submission);
        } else {
            add_spaced(block);
        }
    } while (operation.next_block());
    return RouteKind::batch;
}

void BatchRoute::write(Submission &submission, const Segment &segment, const Action &action,
                       const Block &block) const
{
    const bool zero_copy = action.scale == nullptr && sender_.suits_zero_copy(block.width);
    if (zero_copy) submission.open(segment);
    for (Slicer slicer(block); slicer.remaining() != 0;) {
        Message &batch =
            sender_.batch(submission.lock, submission.peer,
                          {sizeof(BlockRecord) + std::min(slicer.remaining(), smallest_slice)});
        const Block slice = slicer.next(batch.space_left().records - sizeof(BlockRecord));
        const bool is_part = segment.on_device && slicer.remaining() != 0;
        const Kind kind = action.verb != Verb::put ? Kind::add_block
                          : is_part                ? Kind::put_part
                                                   : Kind::put_block;
        note_written(submission);
        if (zero_copy && slice.rows == 1 && !batch.has_zero_copy() &&
            sender_.suits_zero_copy(slice.width)) {
            batch.add(block_record(kind, wire::detail_of(action), segment.region, slice, 0));
            batch.add_zero_copy({slice.local, slice.width}, submission.add_part());
            // A flush is likely to follow the last one, and then finds its reply on the way.
            sender_.send(submission.lock, submission.peer, slicer.remaining() == 0);
            continue;
        }
        std::byte *data = batch.add(
            block_record(kind, wire::detail_of(action), segment.region, slice, slice.bytes()));
        action.packer(kernels_)(Places::spaced(data, slice.width), slice.local_places(),
                                slice.width, slice.rows, action.scale);
    }
}

void BatchRoute::write_pieces(Submission &submission, const Segment &segment, const Action &action,
                              const Block &block) const
{
    const size_t entry = address_bytes + block.width;
    for (size_t done = 0; done < block.rows;) {
        Message &batch =
            sender_.batch(submission.lock, submission.peer, {sizeof(PiecesRecord) + entry});
        const size_t count = std::min(block.rows - done,
                                      (batch.space_left().records - sizeof(PiecesRecord)) / entry);
        std::byte *entries = add_pieces(batch, segment, action, block.width, count);
        store_addresses(entries, entry, block.list->remote.from(done), count);
        action.packer(kernels_)(Places::spaced(entries + address_bytes, entry),
                                block.list->local.from(done), block.width, count, action.scale);
        note_written(submission);
        done += count;
    }
}

// A get or a get-accumulate.
void BatchRoute::read(Submission &submission, const Segment &segment, const Action &action,
                      const Block &block) const
{
    const Kind kind = action.fetches() ? Kind::fetch_block : Kind::get_block;
    const bool sends = action.sends();
    submission.open(segment);
    for (Slicer slicer(block); slicer.remaining() != 0;) {
        const size_t least = std::min(slicer.remaining(), smallest_slice);
        Message &batch = sender_.batch(
            submission.lock, submission.peer,
            {sizeof(BlockRecord) + (sends ? least : 0), sizeof(ReplyStatus) + least, sizeof(Note)});
        const BatchSpace room = batch.space_left();
        const Block slice =
            slicer.next(std::min(sends ? room.records - sizeof(BlockRecord) : SIZE_MAX,
                                 room.reply - sizeof(ReplyStatus)));
        std::byte *data = batch.add(block_record(kind, wire::detail_of(action), segment.region,
                                                 slice, sends ? slice.bytes() : 0));
        if (sends) {
            kernels_.copy(Places::spaced(data, slice.width), slice.local_places(), slice.width,
                          slice.rows, nullptr);
        }
        const Block result = action.destination(slice);
        store(batch.expect(sizeof(ReplyStatus) + result.bytes(), sizeof(Note)),
              Note{submission.add_part(), static_cast<uint32_t>(result.width), 0, result.rows,
                   result.local, result.local_stride, segment.region});
    }
}

void BatchRoute::read_in_slices(Submission &submission, const Operation &operation)
{
    submission.open(*operation.segment);
    const bool may_wait = may_postpone(transport_, operation);
    SlicedGet get{&submission.peer,
                  &submission.state,
                  operation.segment->region,
                  Slicer(operation.block),
                  submission.ticket(),
                  operation.keeps_copies,
                  may_wait && operation.bytes > repeats_.longest_slice()};
    if (operation.bytes > repeats_.longest_slice()) submission.lock.begin_polling();
    if (send_slices(get)) return;
    if (may_wait) return postpone(get);
    submission.lock.wait_until({Call::wait, submission.peer.number}, [&]() LOCKED {
        require_usable(submission.peer);
        return send_slices(get);
    });
}

// False if it has to stop for lack of a batch.
bool BatchRoute::send_slices(SlicedGet &get) const noexcept
{
    const size_t longest =
        std::min(repeats_.longest_slice(), get.peer->in_shared_memory ? ring_slice : SIZE_MAX);
    while (get.rest.remaining() != 0) {
        if (get.gives_way && !sender_.has_batches_to_spare(*get.peer)) return false;
        Slicer rest = get.rest;
        const Block slice = rest.next(longest);
        const BatchSpace need{sizeof(wire::ConditionalRecord), sizeof(ReplyStatus) + slice.bytes(),
                              sizeof(Note)};
        Message *batch = sender_.try_batch(*get.peer, need);
        if (batch == nullptr) return false;
        get.rest = rest;
        const uint32_t key = get.keeps_copies ? repeats_.key_of(*get.peer, slice) : 0;
        const auto copy = key != 0 ? repeats_.hold(key, slice.bytes()) : std::nullopt;
        if (copy) {
            batch->add(
                wire::ConditionalRecord{block_record(Kind::get_if_changed, 0, get.region, slice,
                                                     need.records - sizeof(BlockRecord)),
                                        repeats_.seed(), copy->digest});
        } else {
            batch->add(block_record(Kind::get_block, 0, get.region, slice, 0));
        }
        store(batch->expect(need.reply, need.notes),
              Note{tickets_.add_part(get.ticket), static_cast<uint32_t>(slice.width), key,
                   slice.rows, slice.local, slice.local_stride, get.region,
                   copy ? copy->position : 0});
        if (get.peer->in_shared_memory) sender_.send(*get.peer);
    }
    return true;
}

void BatchRoute::postpone(const SlicedGet &get)
{
    if (spare_.empty()) spare_.push_back(get);
    postponed_.splice(postponed_.end(), spare_, spare_.begin());
    postponed_.back() = get;
    tickets_.add_part(get.ticket);
    ++get.state->postponed_gets;
    if (!sender_.awaits_reply(*get.peer)) transport_.request_retry();
}

bool BatchRoute::resume(const Peer *peer) noexcept
{
    bool is_stuck = false;
    for (auto next = postponed_.begin(); next != postponed_.end();) {
        const auto get = next++;
        if (peer != nullptr && get->peer != peer) continue;
        if (!get->peer->failed() && !send_slices(*get)) {
            is_stuck = is_stuck || !sender_.awaits_reply(*get->peer);
            if (peer != nullptr) break;
            continue;
        }
        --get->state->postponed_gets;
        tickets_.finish_part(get->ticket, get->peer->failure);
        spare_.splice(spare_.begin(), postponed_, get);
    }
    return is_stuck;
}

void BatchRoute::read_pieces(Submission &submission, const Segment &segment,
                             const Block &block) const
{
    submission.open(segment);
    const auto width = static_cast<uint32_t>(block.width);
    for (size_t done = 0; done < block.rows;) {
        Message &batch = sender_.batch(submission.lock, submission.peer,
                                       {sizeof(PiecesRecord) + address_bytes,
                                        sizeof(ReplyStatus) + width, sizeof(Note) + address_bytes});
        const BatchSpace room = batch.space_left();
        const size_t count =
            std::min({block.rows - done, (room.records - sizeof(PiecesRecord)) / address_bytes,
                      (room.reply - sizeof(ReplyStatus)) / width,
                      (room.notes - sizeof(Note)) / address_bytes});
        const size_t table = count * address_bytes;
        const PiecesRecord record{wire::rma_head(Kind::get_pieces, 0, sizeof record + table),
                                  segment.region, width, static_cast<uint32_t>(count)};
        store_addresses(batch.add(record), address_bytes, block.list->remote.from(done), count);
        const Places local = block.list->local.from(done);
        std::byte *note = batch.expect(sizeof(ReplyStatus) + count * width,
                                       sizeof(Note) + (local.listed ? table : 0));
        store(note, Note{submission.add_part(), width, 0, count, local.listed ? nullptr : local[0],
                         local.step, segment.region});
        if (local.listed) store_addresses(note + sizeof(Note), address_bytes, local, count);
        done += count;
    }
}

void BatchRoute::write_runs(Submission &submission, const Operation &operation) const
{
    auto &[remote, local, grain, mean_run] = *operation.listed;
    const Kind kind = operation.action.copies() ? Kind::put_runs : Kind::add_runs;
    while (remote.remaining() != 0) {
        Message &batch =
            sender_.batch(submission.lock, submission.peer,
                          {sizeof(wire::RunsRecord) + RunList::longest_entry + smallest_slice});
        const size_t bytes = add_runs(batch, kind, operation);
        std::byte *data = batch.buffer.data() + batch.used.records - bytes;
        const size_t width = grain != 0 ? grain : bytes;
        std::array<uint64_t, 256> table;
        for (size_t left = bytes / width; left != 0;) {
            const size_t count = std::min(left, table.size());
            kernels_.copy(Places::spaced(data, width),
                          local.take_pieces(width, {table.data(), count}), width, count, nullptr);
            data += count * width;
            left -= count;
        }
        note_written(submission);
    }
}

void BatchRoute::read_runs(Submission &submission, const Operation &operation) const
{
    auto &[remote, local, grain, mean_run] = *operation.listed;
    submission.open(*operation.segment);
    while (remote.remaining() != 0) {
        Message &batch = sender_.batch(submission.lock, submission.peer,
                                       {sizeof(wire::RunsRecord) + RunList::longest_entry,
                                        sizeof(ReplyStatus) + smallest_slice,
                                        sizeof(Note) + RunList::widest_unit * address_bytes});
        const BatchSpace room = batch.space_left();
        const size_t most_pieces = (room.notes - sizeof(Note)) / address_bytes;
        const size_t bytes = add_runs(batch, Kind::get_runs, operation,
                                      std::min(room.reply - sizeof(ReplyStatus),
                                               grain != 0 ? most_pieces * grain : SIZE_MAX));
        const size_t width = grain != 0 ? grain : bytes;
        const size_t count = bytes / width;
        std::byte *note = batch.expect(sizeof(ReplyStatus) + bytes, sizeof(Note));
        const Places places =
            local.take_pieces(width, {reinterpret_cast<uint64_t *>(note + sizeof(Note)), count});
        if (places.listed) batch.expect(0, count * address_bytes);
        store(note,
              Note{submission.add_part(), static_cast<uint32_t>(width), 0, count,
                   places.listed ? nullptr : places[0], places.step, operation.segment->region});
    }
}

void BatchRoute::atomic(Submission &submission, const Operation &operation, const Block &word) const
{
    const Segment &segment = *operation.segment;
    const Action &action = operation.action;
    const bool replies = !operation.reply_optional || segment.local != nullptr;
    const Kind kind = !replies                      ? Kind::compare_store
                      : action.expected != nullptr  ? Kind::compare_swap
                      : action.op == OFISHIM_OP_SUM ? Kind::fetch_add
                                                    : Kind::swap;
    const wire::AtomicRecord record{
        wire::rma_head(kind, action.type, sizeof record), segment.region, word.remote,
        widened(word.local, word.width),
        action.expected == nullptr ? 0 : widened(action.expected, word.width)};
    if (!replies) {
        sender_.batch(submission.lock, submission.peer, {sizeof record}).add(record);
        return note_written(submission);
    }
    const BatchSpace need{sizeof record, sizeof(ReplyStatus) + word.width, sizeof(Note)};
    submission.open(segment);
    Message &batch = sender_.batch(submission.lock, submission.peer, need);
    batch.add(record);
    store(batch.expect(need.reply, need.notes),
          Note{submission.add_part(), static_cast<uint32_t>(word.width), 0, 1, word.results().local,
               0, segment.region});
}

BatchRoute::Answer BatchRoute::unpack_reply(wire::Bytes notes, wire::Bytes data) const noexcept
{
    Answer answer = Answer::whole;
    for (Note note{}; wire::take(notes, note);) {
        const bool listed = note.first == nullptr;
        const Places places =
            listed ? Places::table(notes.data()) : Places::spaced(note.first, note.stride);
        notes = notes.subspan(listed ? note.count * address_bytes : 0);
        // Its bytes stay until the next copy is kept.
        repeats_.release(note.copy);
        ReplyStatus status = 0;
        if (!wire::take(data, status)) answer = Answer::malformed;
        const size_t length = note.count * note.width;
        const bool is_same = status == wire::unchanged && note.copy != 0;
        if (!is_same && data.size() < length) answer = Answer::malformed;
        if (answer == Answer::malformed) continue;

        const bool arrived = is_same || status == OFISHIM_OK;
        if (arrived) {
            const std::byte *rows = is_same ? repeats_.confirm(note.copy, length) : data.data();
            kernels_.copy(places, Places::spaced(rows, note.width), note.width, note.count,
                          nullptr);
        }
        if (status == OFISHIM_OK && note.key != 0) repeats_.keep(note.key, data.first(length));
        tickets_.finish_part(note.ticket, arrived ? OFISHIM_OK : wire::refusal(status),
                             note.region);
        if (status == OFISHIM_ERR_LOCK_LOST) answer = Answer::bars_us;
        data = data.subspan(is_same ? 0 : length);
    }
    return data.empty() ? answer : Answer::malformed;
}

} // namespace ofishim
