// Data acquisition: senders stream checksummed events over channels to a receiver's epoll loop.
// A sender may be killed at any time and started again.
//
//   event_stream receive COUNT        prints its address, and runs until COUNT senders have
//   finished event_stream send ADDRESS EVENTS
#include <ofishim/ofishim.hpp>

#include <array>
#include <cinttypes>
#include <cstdio>
#include <cstring>
#include <map>
#include <sys/epoll.h>
#include <vector>

namespace {

struct Header {
    uint64_t number;
    uint64_t checksum;
};

uint64_t checksum(std::span<const std::byte> bytes)
{
    uint64_t sum = 0;
    for (const std::byte byte : bytes) sum = sum * 31 + std::to_integer<uint64_t>(byte);
    return sum;
}

// Waits for an event of one kind. The channel's end is an error, unless it is orderly and awaited.
void await(const ofishim::Context &context, ofishim_event_kind kind)
{
    for (;;) {
        const auto event = context.poll_channels(OFISHIM_FOREVER);
        if (event && event->status != OFISHIM_OK) throw std::runtime_error(event->reason);
        if (event && event->kind == kind) return;
    }
}

void send(const ofishim::Address &receiver, uint64_t events)
{
    const ofishim::Context context;
    const ofishim::Channel channel(context, receiver);
    await(context, OFISHIM_EVENT_CONNECTED);
    for (uint64_t number = 0; number < events; ++number) {
        const std::vector<std::byte> payload(number * 97 % 4000, static_cast<std::byte>(number));
        const std::array header{Header{number, checksum(payload)}};
        const std::array pieces{ofishim::piece(header), ofishim::piece(payload)};
        while (!channel.send(pieces, OFISHIM_CHANNEL_MORE)) await(context, OFISHIM_EVENT_WRITABLE);
    }
    channel.shutdown();
    await(context, OFISHIM_EVENT_CLOSED);
}

struct Stream {
    ofishim::Channel channel;
    uint64_t events = 0;
};

void take_event(Stream &stream, std::span<const std::byte> bytes)
{
    Header header{};
    if (bytes.size() < sizeof header) throw std::runtime_error("an event is cut short");
    std::memcpy(&header, bytes.data(), sizeof header);
    if (header.number != stream.events || header.checksum != checksum(bytes.subspan(sizeof header)))
        throw std::runtime_error("an event is damaged or out of order");
    if (stream.events++ == 0)
        std::printf("%s is streaming\n",
                    ofishim::Address(stream.channel.info().peer).text().c_str());
}

void receive(int senders)
{
    const ofishim::Context context;
    const ofishim::Listener listener(context);
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
    std::printf("%s\n", listener.address().text().c_str());

    const int loop = epoll_create1(EPOLL_CLOEXEC);
    epoll_event ready{EPOLLIN, {}};
    if (epoll_ctl(loop, EPOLL_CTL_ADD, context.channel_descriptor(), &ready) != 0)
        throw std::runtime_error("cannot set up epoll");

    std::map<ofishim_channel *, Stream> streams;
    while (senders > 0) {
        epoll_wait(loop, &ready, 1, -1);
        while (const auto event = context.poll_channels()) {
            Stream &stream = streams[event->channel];
            if (event->kind == OFISHIM_EVENT_INCOMING) {
                stream.channel = ofishim::Channel(event->channel);
                stream.channel.accept();
            } else if (event->kind == OFISHIM_EVENT_MESSAGE) {
                take_event(stream, ofishim::message(*event));
            } else if (event->kind == OFISHIM_EVENT_CLOSED ||
                       event->kind == OFISHIM_EVENT_REFUSED) {
                std::printf("after %" PRIu64 " intact events, %s\n", stream.events, event->reason);
                if (event->status == OFISHIM_OK) --senders;
                streams.erase(event->channel);
            }
        }
    }
}

} // namespace

int main(int argc, char **argv)
try {
    const std::string role = argc > 1 ? argv[1] : "";
    if (role == "receive" && argc == 3) {
        receive(std::stoi(argv[2]));
    } else if (role == "send" && argc == 4) {
        send(ofishim::Address(argv[2]), std::stoull(argv[3]));
    } else {
        throw std::runtime_error("usage: event_stream receive COUNT | send ADDRESS EVENTS");
    }
} catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
