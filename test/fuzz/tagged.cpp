// Tagged records, which a context sends itself while two receives and a long send wait. An input is
// a run of records. The context uses no provider, so nothing can leave the process.
#include "api/handles.hpp"
#include "fuzz/target.hpp"
#include "tagged/protocol.hpp"

namespace ofishim::fuzz {
namespace {

using namespace tagged;

// Requests are numbered as they start.
constexpr uint64_t long_receive = (uint64_t{1} << 32) + 1;
constexpr uint64_t long_send = long_receive + 1;
constexpr size_t message_bytes = size_t{256} << 10;
constexpr size_t capacity = 64;
constexpr size_t longest_input = 16384;

std::vector<std::string> seeds()
{
    const std::string text = "12345678";
    const std::string ready =
        bytes_of(ReadyToSend{record_of<ReadyToSend>(), 2, message_bytes, long_send});
    return {
        bytes_of(Eager{record_of<Eager>(8), 1}) + text + bytes_of(Eager{record_of<Eager>(), 5}),
        ready + bytes_of(Chunk{record_of<Chunk>(8), long_receive}) + text,
        bytes_of(ClearToSend{record_of<ClearToSend>(), long_send, long_receive, 8, wire::tag}),
        bytes_of(Credit{record_of<Credit>(), 0}),
    };
}

void send_records(ProgressLock &lock, Transport &transport, std::string_view input) LOCKED
{
    Peer &self = transport.peers().self();
    struct Head {
        wire::Record record;
    };
    while (input.size() >= sizeof(Head) && !self.failed()) {
        Head head = value_from<Head>(input);
        const size_t length = std::clamp<size_t>(head.record.length, sizeof head, input.size());
        head.record.length = static_cast<uint32_t>(length);
        head.record.family = wire::Family::tagged;
        std::byte *rest = transport.sender().batch(lock, self, {wire::padded(length)}).add(head);
        input.copy(reinterpret_cast<char *>(rest), length - sizeof head, sizeof head);
        input.remove_prefix(std::min(wire::padded(length), input.size()));
        transport.sender().send(lock, self);
        lock.poll();
    }
}

// Whether the peer survives the records themselves. What they provoke is then played out too.
bool deliver(Transport &transport, std::string_view input)
{
    ProgressLock lock(transport.progress());
    send_records(lock, transport, input);
    const bool accepted = !transport.peers().self().failed();
    for (int round = 0; round < 8; ++round) lock.poll();
    return accepted;
}

bool run(std::string_view input)
{
    ofishim_options options{};
    options.struct_size = sizeof options;
    options.progress = OFISHIM_PROGRESS_MANUAL;
    options.open_membership = OFISHIM_SWITCH_OFF;
    ofishim_context *context = nullptr;
    const auto succeeds = [](ofishim_status status) {
        require(status == OFISHIM_OK, ofishim_last_error());
    };
    succeeds(ofishim_open(&options, &context));

    // The two receives lie between three margins.
    std::string arena(5 * capacity, '\0');
    static std::string message(message_bytes, 'm');
    ofishim_request *request = nullptr;
    for (const uint64_t tag : {1U, 2U}) {
        succeeds(ofishim_receive_start(context, 0, tag, OFISHIM_EXACT_TAG,
                                       &arena[(2 * tag - 1) * capacity], capacity, nullptr, nullptr,
                                       &request));
    }
    const iovec whole{message.data(), message.size()};
    succeeds(ofishim_send_start(context, 0, 3, &whole, 1, nullptr, nullptr, &request));

    const bool accepted = deliver(unwrap(context)->transport(), input.substr(0, longest_input));
    ofishim_abandon(context);
    for (const size_t margin : {0U, 2U, 4U}) {
        require(arena.substr(margin * capacity, capacity) == std::string(capacity, '\0'),
                "only a receive's buffer is written");
    }
    return accepted;
}

} // namespace

const Target tagged_target{"tagged", seeds, run};

} // namespace ofishim::fuzz
