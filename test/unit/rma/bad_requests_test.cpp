// Rank 1 sends rank 0 what the library never would, through their own provider. Nothing may change
// in rank 0's memory, and the two must still work together afterwards.
#include "api/handles.hpp"

#include "support/data.h" // Last, for its macros.

using namespace ofishim;

namespace {

using wire::Kind;
constexpr size_t part_bytes = 256;

struct Aim {
    Context &context;
    Segment part;

    // A put of 8 bytes that rank 0 would accept.
    [[nodiscard]] wire::BlockRecord put() const
    {
        return {wire::rma_head(Kind::put_block, 0, sizeof(wire::BlockRecord) + 8),
                part.region,
                part.base,
                8,
                8,
                1};
    }
};

void against_rank_zero(rank *self, void (*misbehave)(const Aim &aim),
                       uint64_t TransportCounters::*counter, uint64_t count)
{
    Context &context = *unwrap(self->context);
    const auto counted = [&] {
        const ProgressGuard guard(context.transport().mutex());
        return context.transport().counters().*counter;
    };
    const uint64_t before = counted();
    ofishim_window *window = new_window(self, part_bytes);
    ofishim_window *beside = new_window(self, part_bytes);
    assert_ok(ofishim_window_barrier(window));
    if (self->rank == 1) misbehave({context, unwrap(window)->window()->part(0)});
    while (self->rank == 0 && counted() < before + count) sleep_ms(1);
    assert_ok(ofishim_window_barrier(window));
    assert_true(is_filled_with(ofishim_window_base(window), part_bytes, 0));
    assert_true(is_filled_with(ofishim_window_base(beside), part_bytes, 0));
    exercise(self);
    assert_ok(ofishim_window_free(beside));
    assert_ok(ofishim_window_free(window));
}

// Sends `record`, then ones up to `length`, in a good batch.
template <class Record>
void assert_refused(const Aim &aim, const Record &record, size_t length, ofishim_status expected)
{
    Peer &peer = *aim.part.peer;
    {
        Sender &sender = aim.context.transport().sender();
        ProgressLock lock(aim.context.transport().progress());
        Message &batch = sender.batch(lock, peer, {length});
        std::byte *start = batch.buffer.data() + batch.used.records;
        std::memset(start, 1, length);
        std::memcpy(start, &record, std::min(sizeof record, length));
        batch.used.records += length;
        sender.await_ack(lock, peer, sender.stream(peer).sent + 1);
        aim.context.engine().flusher().mark_dirty(aim.part, Verb::put);
    }
    assert_error(guarded("flush", [&] { aim.context.engine().flusher().flush_peer(0); }), expected,
                 "peer 0");
}

void send_bad_records(const Aim &aim)
{
    const auto refuse = [&](ofishim_status expected, auto change) {
        wire::BlockRecord record = aim.put();
        change(record);
        assert_refused(aim, record, aim.put().head.length, expected);
    };
    const uint64_t end = aim.part.base + part_bytes;
    refuse(OFISHIM_ERR_RANGE, [](auto &record) { record.region ^= 1; });
    refuse(OFISHIM_ERR_RANGE, [](auto &record) { record.address -= 1; });
    refuse(OFISHIM_ERR_RANGE, [&](auto &record) { record.address = end - 7; });
    refuse(OFISHIM_ERR_RANGE, [](auto &record) { record.address = UINT64_MAX - 3; });
    refuse(OFISHIM_ERR_RANGE,
           [](auto &record) { record.width = 4, record.rows = 2, record.stride = part_bytes; });
    refuse(OFISHIM_ERR_RANGE,
           [](auto &record) { record.width = 4, record.rows = 2, record.stride = -uint64_t{4}; });
    refuse(OFISHIM_ERR_ARGUMENT, [](auto &record) { record.width = 16; });
    refuse(OFISHIM_ERR_ARGUMENT, [](auto &record) { record.width = record.rows = 1U << 31; });
    refuse(OFISHIM_ERR_ARGUMENT, [](auto &record) { record.head.length = 0; });
    refuse(OFISHIM_ERR_ARGUMENT, [](auto &record) { record.head.length = UINT32_MAX; });
    refuse(OFISHIM_ERR_ARGUMENT, [](auto &record) { record.head.kind = 200; });
    refuse(OFISHIM_ERR_ARGUMENT, [](auto &record) { record.head.family = wire::Family{200}; });
    refuse(OFISHIM_ERR_ARGUMENT, [](auto &record) {
        record.head = wire::rma_head(Kind::add_block, 200, record.head.length);
    });
    for (const unsigned detail :
         {0xff00U, OFISHIM_DOUBLE | OFISHIM_OP_BIT_OR << wire::op_shift | 0U}) {
        refuse(OFISHIM_ERR_ARGUMENT, [&](auto &record) {
            record.head = wire::rma_head(Kind::add_block, detail, record.head.length);
        });
    }
    // It has no room to answer.
    refuse(OFISHIM_ERR_ARGUMENT, [](auto &record) {
        record.head = wire::rma_head(Kind::fetch_block, 0, record.head.length);
    });
    assert_refused(aim, aim.put(), sizeof(wire::BlockRecord) - 8, OFISHIM_ERR_ARGUMENT);

    struct Pieces {
        wire::PiecesRecord record;
        std::array<uint64_t, 4> entries;
    };
    const Pieces second_outside{
        {wire::rma_head(Kind::put_pieces, 0, sizeof(Pieces)), aim.part.region, 8, 2},
        {aim.part.base, 1, end, 1}};
    assert_refused(aim, second_outside, sizeof second_outside, OFISHIM_ERR_RANGE);
    struct Runs {
        wire::RunsRecord record;
        int32_t offset = 0;
        uint16_t length = 8;
        uint16_t count = 1;
        std::array<uint64_t, 2> data{1, 1};
    };
    const auto refuse_runs = [&](ofishim_status expected, Kind kind, auto change) {
        Runs runs{
            {wire::rma_head(kind, 0, sizeof(Runs)), aim.part.region, aim.part.base, 16, 2, 16}};
        change(runs);
        assert_refused(aim, runs, sizeof runs, expected);
    };
    for (const Kind kind : {Kind::put_runs, Kind::add_runs}) {
        refuse_runs(OFISHIM_ERR_RANGE, kind, [](Runs &runs) { runs.offset = -1; });
        refuse_runs(OFISHIM_ERR_RANGE, kind, [](Runs &runs) { runs.record.extent = part_bytes; });
        refuse_runs(OFISHIM_ERR_ARGUMENT, kind, [](Runs &runs) { runs.record.repeats = 3; });
        refuse_runs(OFISHIM_ERR_ARGUMENT, kind, [](Runs &runs) { runs.record.bytes = 99; });
        refuse_runs(OFISHIM_ERR_ARGUMENT, kind, [](Runs &runs) { runs.length = 0; });
        refuse_runs(OFISHIM_ERR_ARGUMENT, kind, [](Runs &runs) { runs.count = 2; });
    }
    const wire::AtomicRecord without_room_to_answer{
        wire::rma_head(Kind::fetch_add, OFISHIM_INT64, sizeof(wire::AtomicRecord)), aim.part.region,
        aim.part.base, 1, 0};
    assert_refused(aim, without_room_to_answer, sizeof without_room_to_answer,
                   OFISHIM_ERR_ARGUMENT);
    // The window that those records named hears of them too, once.
    const auto flush_window = [&] {
        aim.context.engine().flusher().flush_window(*aim.part.window);
    };
    assert_error(guarded("flush", flush_window), OFISHIM_ERR_ARGUMENT, "peer 0");
    assert_ok(guarded("flush", flush_window));
}

void malformed_and_out_of_range_records_are_refused(rank *self)
{
    against_rank_zero(self, send_bad_records, &TransportCounters::records_refused, 31);
}

struct Batch {
    wire::Header header;
    wire::BlockRecord record;
    uint64_t word;
};

// Sends the batch that rank 0 expects next, as `change` leaves it, past the transport.
template <class Change>
void send_changed(const Aim &aim, Change change, size_t length = sizeof(Batch))
{
    Transport &transport = aim.context.transport();
    ProgressLock lock(transport.progress());
    Peer &peer = *aim.part.peer;
    Endpoint &endpoint = *transport.endpoint();
    Batch batch{{}, aim.put(), 1};
    batch.header.to = peer.address.token;
    batch.header.from = transport.peers().self().address.token;
    batch.header.position = transport.sender().stream(peer).sent;
    batch.header.version = wire::version;
    change(batch.header);

    const Buffer buffer(&endpoint, sizeof batch);
    store(buffer.data(), batch);
    const LocalBuffer bytes = buffer.first(length);
    Posted posted{{}, [](Posted &sent, int, size_t) { sent.finished = nullptr; }};
    lock.retry_until([&]() LOCKED {
        return endpoint.send(peer.destination, wire::tag, {&bytes, 1}, posted) == 0;
    });
    lock.wait_until([&] { return posted.finished == nullptr; });
}

void send_bad_messages(const Aim &aim)
{
    send_changed(aim, [](wire::Header &header) { header.to ^= 1; }); // Another job's.
    send_changed(aim, [](wire::Header &header) { header.from ^= 1; });
    send_changed(aim,
                 [](wire::Header &header) { header.from ^= 1, header.flags = wire::has_address; });
    send_changed(aim, [](wire::Header &header) { header.version += 1; });
    send_changed(aim, [](wire::Header &header) { header.position = 0; }); // A repeat.
    send_changed(aim, [](wire::Header &header) { header.position += uint64_t{1} << 40; });
    send_changed(aim, [](wire::Header &header) { header.applied = UINT64_MAX; });
    send_changed(aim, [](wire::Header &header) { header.reply_bytes = UINT32_MAX; });
    send_changed(
        aim, [](wire::Header &) {}, sizeof(wire::Header) - 1);
}

void foreign_and_truncated_messages_are_dropped(rank *self)
{
    against_rank_zero(self, send_bad_messages, &TransportCounters::messages_dropped, 9);
}

} // namespace

int main()
{
    static const rank_case cases[] = {CASE(malformed_and_out_of_range_records_are_refused),
                                      CASE(foreign_and_truncated_messages_are_dropped)};
    const suite suite = {2, NO_SHARED | HOSTS, cases, COUNT_OF(cases), nullptr, false, false, 0};
    preload_libfabric();
    return run_suites(&suite, 1);
}
