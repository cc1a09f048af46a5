// What the other end of a channel sends. An input is the greeting, and then one frame.
#include "channel/frame.hpp"
#include "fuzz/target.hpp"

namespace ofishim::fuzz {
namespace {

using namespace channel;

std::string entry(Entry::Kind kind, const std::string &body = {})
{
    return bytes_of(Entry{static_cast<uint32_t>(body.size()), kind}) + body;
}

std::vector<std::string> seeds()
{
    const std::string greeting = bytes_of(Greeting{.max_message = 64});
    return {greeting + entry(Entry::message, "hello"),
            greeting + entry(Entry::message, "one") + std::string(5, '\0') + entry(Entry::message) +
                entry(Entry::message, "12345678"),
            greeting + entry(Entry::disconnect) + entry(Entry::disconnect_ack)};
}

// Of its exact size, so that a sanitizer sees a read past its end.
std::vector<std::byte> copy_of(std::string_view text)
{
    const auto bytes = std::as_bytes(std::span(text));
    return {bytes.begin(), bytes.end()};
}

bool run(std::string_view input)
{
    if (!read_greeting(copy_of(input.substr(0, sizeof(Greeting))))) return false;
    input.remove_prefix(sizeof(Greeting));
    const std::vector<std::byte> frame = copy_of(input);
    size_t offset = 0;
    do {
        const auto parsed = read_entry(frame, offset);
        if (!parsed) return false;
        const auto start = static_cast<size_t>(parsed->body.data() - frame.data());
        require(start % 8 == 0, "a message is aligned to 8");
        require(start + parsed->body.size() <= frame.size(), "a message is inside its frame");
        require(parsed->next > offset && parsed->next >= start + parsed->body.size(),
                "entries do not overlap");
        require(parsed->kind >= Entry::message && parsed->kind <= Entry::disconnect_ack,
                "only known kinds pass");
        const std::string body(reinterpret_cast<const char *>(parsed->body.data()),
                               parsed->body.size());
        require(input.substr(offset).starts_with(entry(parsed->kind, body)),
                "an entry reads as it was written");
        offset = parsed->next;
    } while (offset < frame.size());
    return true;
}

} // namespace

const Target channel_target{"channel", seeds, run};

} // namespace ofishim::fuzz
