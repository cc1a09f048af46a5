// Messages from the network, given to a real context as if it had sent them to itself. An input is
// a run of messages, each after its 16-bit length, in which a token of 0 stands for the context's.
//
// The context's membership is closed and it listens on loopback, so no input can make it send
// anywhere else.
#include "api/handles.hpp"
#include "fuzz/target.hpp"

#include <sys/mman.h>

namespace ofishim::fuzz {
namespace {

using wire::Kind;

// Requests hold addresses, so the region is always at this one, which sanitizers leave free.
constexpr uint64_t arena_start = 0x10000000;
constexpr size_t arena_bytes = 4096;
constexpr size_t margin = 1024;
constexpr uint64_t base = arena_start + margin;
constexpr uint64_t region = 7;
// Services may keep what they are sent, so a context does not serve for ever.
constexpr unsigned inputs_per_context = 5000;

template <class Record>
std::string record(Kind kind, unsigned detail, Record fields, std::string data = {})
{
    fields.head = wire::rma_head(kind, detail, sizeof fields + data.size());
    data.resize(wire::padded(data.size()));
    return bytes_of(fields) + data;
}

std::string batch(const std::string &records, uint32_t reply_bytes = 0, uint64_t position = 0)
{
    wire::Header header{};
    header.version = wire::version;
    header.position = position;
    header.reply_bytes = reply_bytes;
    return bytes_of(static_cast<uint16_t>(sizeof header + records.size())) + bytes_of(header) +
           records;
}

std::vector<std::string> seeds()
{
    const wire::BlockRecord block{{}, region, base + 8, 32, 16, 2};
    const wire::PiecesRecord pieces{{}, region, 8, 2};
    const wire::AtomicRecord word{{}, region, base, 1, 0};
    const std::string rows(32, 'r');
    const std::string places = bytes_of(base) + bytes_of(base + 2040);
    const std::string entries = bytes_of(base) + "12345678" + bytes_of(base + 2040) + "12345678";
    const wire::RunsRecord runs{{}, region, base + 8, 64, 2, 32};
    const std::string list =
        bytes_of(std::array<uint16_t, 8>{0, 0, 8, 1, 16, 0, 4, 2}) + bytes_of(int64_t{8});
    const std::string put = record(Kind::put_block, 0, block, rows);
    return {
        batch(put + record(Kind::add_block, OFISHIM_COMPLEX_DOUBLE, block, rows)),
        batch(
            record(Kind::add_block, OFISHIM_INT16 | OFISHIM_OP_MIN << wire::op_shift, block, rows)),
        batch(record(Kind::put_pieces, 0, pieces, entries) +
              record(Kind::add_pieces, OFISHIM_FLOAT, pieces, entries)),
        batch(record(Kind::put_runs, 0, runs, list + rows) +
                  record(Kind::add_runs, OFISHIM_FLOAT, runs, list + rows) +
                  record(Kind::get_runs, 0, runs, list),
              40),
        batch(record(Kind::get_block, 0, wire::BlockRecord{{}, region, base, 0, 2048, 1}), 2056),
        batch(record(Kind::get_if_changed, 0, block, std::string(24, 'd')), 40),
        batch(record(Kind::fetch_block, OFISHIM_UINT8, block, rows), 40),
        batch(record(Kind::get_block, 0, block) + record(Kind::get_pieces, 0, pieces, places), 64),
        batch(record(Kind::fetch_add, OFISHIM_INT32, word) +
                  record(Kind::swap, OFISHIM_INT64, word) +
                  record(Kind::compare_store, OFISHIM_INT64, word) +
                  record(Kind::compare_swap, OFISHIM_INT64, word),
              44),
        batch(record(Kind::compare_store, OFISHIM_INT64, word), 0,
              wire::weight(sizeof(wire::Header) + put.size())) +
            batch(put),
    };
}

class Subject {
public:
    Subject()
    {
        void *place = reinterpret_cast<void *>(arena_start);
        arena_ =
            static_cast<char *>(mmap(place, arena_bytes, PROT_READ | PROT_WRITE,
                                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0));
        require(arena_ == place, "the arena can be mapped");
    }

    bool run(std::string_view input)
    {
        if (context_ == nullptr || ++inputs_ % inputs_per_context == 0 || has_failed()) reopen();
        ProgressLock lock(transport().progress());
        transport().receiver().discard(peer());
        const TransportCounters before = transport().counters();
        for (uint16_t length = 0; input.size() >= sizeof length;) {
            length = value_from<uint16_t>(input);
            const std::string_view message = input.substr(sizeof length, length);
            input.remove_prefix(sizeof length + message.size());
            deliver(message);
        }
        const TransportCounters after = transport().counters();
        const Sender &sender = transport().sender();
        while (!peer().failed() && (sender.reply_pool().in_use() != 0 || sender.has_backlog()))
            lock.poll();
        const std::string_view arena(arena_, arena_bytes);
        require(arena.find_first_not_of('\0') >= margin &&
                    arena.find_first_not_of('\0', arena_bytes - margin) == std::string_view::npos,
                "only the region is written");
        return after.batches_applied != before.batches_applied &&
               after.messages_dropped == before.messages_dropped &&
               after.records_refused == before.records_refused;
    }

private:
    [[nodiscard]] Transport &transport() const { return unwrap(context_)->transport(); }
    [[nodiscard]] Peer &peer() const { return transport().peers().self(); }

    [[nodiscard]] bool has_failed() const
    {
        const ProgressGuard guard(transport().mutex());
        return peer().failed();
    }

    void reopen()
    {
        ofishim_abandon(context_);
        ofishim_options options{};
        options.struct_size = sizeof options;
        options.interface = "lo";
        options.progress = OFISHIM_PROGRESS_MANUAL;
        options.open_membership = OFISHIM_SWITCH_OFF;
        const ofishim_status status = ofishim_open(&options, &context_);
        require(status == OFISHIM_OK, ofishim_last_error());
        const ProgressGuard guard(transport().mutex());
        const Segment memory{.base = reinterpret_cast<uint64_t>(arena_ + margin),
                             .length = arena_bytes - 2 * margin,
                             .region = region};
        unwrap(context_)->engine().target().open({memory, true});
    }

    // From a copy of its exact size, so that a sanitizer sees a read past its end.
    void deliver(std::string_view text) const LOCKED
    {
        const auto bytes = std::as_bytes(std::span(text));
        std::vector<std::byte> message(bytes.begin(), bytes.end());
        for (const size_t at : {offsetof(wire::Header, to), offsetof(wire::Header, from)}) {
            if (at + sizeof(uint64_t) > message.size()) continue;
            store(&message[at], load<uint64_t>(&message[at]) ^ peer().address.token);
        }
        transport().receiver().receive(message);
    }

    char *arena_;
    ofishim_context *context_ = nullptr;
    unsigned inputs_ = 0;
};

bool run(std::string_view input)
{
    static Subject subject;
    return subject.run(input);
}

} // namespace

const Target requests_target{"requests", seeds, run};

} // namespace ofishim::fuzz
