// Tagged records, which a context sends itself while two receives and a long send wait. An input is
// a run of records.
#include "fuzz/lone_context.hpp"
#include "tagged/protocol.hpp"

namespace ofishim::fuzz {
namespace {

using namespace tagged;

// Requests are numbered as they start.
constexpr uint64_t long_receive = (uint64_t{1} << 32) + 1;
constexpr uint64_t long_send = long_receive + 1;
constexpr size_t message_bytes = size_t{256} << 10;
constexpr size_t capacity = 64;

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

bool run(std::string_view input)
{
    const LoneContext lone;
    ofishim_context *context = lone.get();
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

    const bool accepted = lone.deliver(wire::Family::tagged, input);
    for (const size_t margin : {0U, 2U, 4U}) {
        require(arena.substr(margin * capacity, capacity) == std::string(capacity, '\0'),
                "only a receive's buffer is written");
    }
    return accepted;
}

} // namespace

const Target tagged_target{"tagged", seeds, run};

} // namespace ofishim::fuzz
