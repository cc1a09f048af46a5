// `ofishim ping`: an echo server and its client, over a channel.
#include "tool/commands.hpp"

#include <ofishim/ofishim.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <map>
#include <netdb.h>
#include <sstream>
#include <utility>
#include <vector>

namespace ofishim::tool {
namespace {

using Clock = std::chrono::steady_clock;

ofishim::Context open(const PingOptions &options)
{
    auto wanted = sized<ofishim_options>();
    wanted.provider = options.provider.empty() ? nullptr : options.provider.c_str();
    wanted.channels = OFISHIM_NEED_REQUIRED;
    return ofishim::Context(wanted);
}

// One message is under way at a time; the spare buffers cover late completions.
ofishim_channel_options channel_options(size_t max_message, int timeout_seconds)
{
    auto options = sized<ofishim_channel_options>();
    options.max_message = std::max<size_t>(max_message, 1);
    options.depth = 4;
    options.timeout_ms = int64_t{timeout_seconds} * 1000;
    return options;
}

struct Client {
    Channel channel;
    std::vector<std::byte> unsent; // An echo that found no room.
};

void echo(Client &client, std::span<const std::byte> bytes)
{
    const iovec whole = piece(bytes);
    try {
        if (!client.channel.send({&whole, 1})) client.unsent.assign(bytes.begin(), bytes.end());
    } catch (const Error &error) {
        if (error.status() != OFISHIM_ERR_CLOSED) throw;
    }
}

// A client that cannot be served, as when its buffers cannot be pinned, must not end the server.
bool admit(Client &client, ofishim_channel *channel, int timeout_seconds)
try {
    client.channel = Channel(channel);
    client.channel.accept(channel_options(longest_ping, timeout_seconds));
    return true;
} catch (const Error &error) {
    std::printf("refused a client: %s\n", error.what());
    return false;
}

int serve(const PingOptions &options, const std::optional<Address> &address)
{
    const ofishim::Context context = open(options);
    const Listener listener(context, address);
    std::printf("listening; on another host, run: ofishim ping '%s'\n",
                listener.address().text().c_str());
    std::map<ofishim_channel *, Client> clients;
    for (;;) {
        std::fflush(stdout);
        const std::optional<ofishim_event> event = context.poll_channels(OFISHIM_FOREVER);
        if (!event) continue;
        Client &client = clients[event->channel];
        switch (event->kind) {
        case OFISHIM_EVENT_INCOMING:
            if (admit(client, event->channel, options.timeout_seconds)) break;
            clients.erase(event->channel);
            if (options.once) return 1;
            break;
        case OFISHIM_EVENT_MESSAGE: echo(client, message(*event)); break;
        case OFISHIM_EVENT_WRITABLE: echo(client, std::exchange(client.unsent, {})); break;
        case OFISHIM_EVENT_REFUSED:
        case OFISHIM_EVENT_CLOSED:
            std::printf("%s\n", event->reason);
            clients.erase(event->channel);
            if (options.once) return event->status == OFISHIM_OK ? 0 : 1;
            break;
        default: break;
        }
    }
}

// Connecting and shutting down time out by themselves, and are awaited for OFISHIM_FOREVER.
ofishim_event await(const ofishim::Context &context, ofishim_event_kind kind, int seconds)
{
    for (;;) {
        const auto event =
            context.poll_channels(seconds < 0 ? OFISHIM_FOREVER : int64_t{seconds} * 1000);
        if (!event) throw std::runtime_error("no echo within " + std::to_string(seconds) + " s");
        if (event->kind == kind && event->status == OFISHIM_OK) return *event;
        if (event->kind == OFISHIM_EVENT_REFUSED || event->kind == OFISHIM_EVENT_CLOSED)
            throw std::runtime_error(event->reason);
    }
}

int measure(const PingOptions &options, const Address &server)
{
    const ofishim::Context context = open(options);
    const Channel channel(context, server, channel_options(options.size, options.timeout_seconds));
    await(context, OFISHIM_EVENT_CONNECTED, OFISHIM_FOREVER);

    std::vector<std::byte> bytes(options.size);
    std::vector<double> microseconds;
    for (size_t round = 0; round < options.count; ++round) {
        for (size_t at = 0; at < bytes.size(); ++at)
            bytes[at] = static_cast<std::byte>(round + at + at / 251);
        const iovec whole = piece(bytes);
        const Clock::time_point start = Clock::now();
        while (!channel.send({&whole, 1}))
            await(context, OFISHIM_EVENT_WRITABLE, options.timeout_seconds);
        const ofishim_event answer = await(context, OFISHIM_EVENT_MESSAGE, options.timeout_seconds);
        microseconds.push_back(
            std::chrono::duration<double, std::micro>(Clock::now() - start).count());
        if (!std::ranges::equal(message(answer), bytes))
            throw std::runtime_error("echo " + std::to_string(round + 1) + " came back damaged");
    }
    channel.shutdown();
    await(context, OFISHIM_EVENT_CLOSED, OFISHIM_FOREVER);

    std::ranges::sort(microseconds);
    const double median = microseconds[microseconds.size() / 2];
    std::printf("%zu echoes of %zu bytes from %s, all intact\n"
                "round trip: least %.1f us, median %.1f us, most %.1f us; %.1f MB/s\n",
                options.count, options.size, server.text().c_str(), microseconds.front(), median,
                microseconds.back(), 2 * static_cast<double>(options.size) / median);
    return 0;
}

// `text`, with a number in place of a host's name. IPv4 is preferred, as a server's default is.
std::string resolve(const std::string &text)
{
    std::string host;
    std::string port;
    std::istringstream words(text);
    std::getline(words >> std::ws, host, ':');
    const bool has_name = std::getline(words, port) && port.find(':') == std::string::npos &&
                          host != "opaque" && !host.starts_with('[') &&
                          host.find_first_not_of("0123456789.") != std::string::npos;
    if (!has_name) return text; // The library reads it, or says what is wrong with it.

    addrinfo hints{};
    hints.ai_socktype = SOCK_STREAM;
    addrinfo *list = nullptr;
    if (const int code = getaddrinfo(host.c_str(), nullptr, &hints, &list); code != 0)
        throw std::runtime_error("cannot find the host \"" + host + "\": " + gai_strerror(code));
    const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(list, freeaddrinfo);
    const addrinfo *chosen = list;
    while (chosen != nullptr && chosen->ai_family != AF_INET) chosen = chosen->ai_next;
    if (chosen == nullptr) chosen = list;
    std::array<char, NI_MAXHOST> number{};
    getnameinfo(chosen->ai_addr, chosen->ai_addrlen, number.data(), number.size(), nullptr, 0,
                NI_NUMERICHOST);
    host = number.data();
    return (chosen->ai_family == AF_INET ? host : "[" + host + "]") + ":" + port;
}

} // namespace

int ping(const PingOptions &options)
{
    if (!options.listen && options.address.empty())
        throw Exit(usage_status, "ping needs the address that `ofishim ping --listen` prints");
    std::optional<Address> address;
    try {
        if (!options.address.empty()) address.emplace(resolve(options.address));
    } catch (const Error &error) {
        throw Exit(usage_status, "\"" + options.address + "\": " + error.what());
    }
    return options.listen ? serve(options, address) : measure(options, *address);
}

} // namespace ofishim::tool
