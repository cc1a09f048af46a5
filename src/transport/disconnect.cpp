#include "transport/disconnect.hpp"

namespace ofishim {
namespace {

// A farewell is a courtesy: a peer that has died unnoticed must not hold up the close.
constexpr Duration linger = std::chrono::milliseconds(200);

} // namespace

void await_delivery(ProgressLock &turn, Peer &link)
{
    if (link.failed()) return;
    turn.send(link);
    const uint64_t position = link.filled;
    turn.await_acknowledgement(link, position);
    if (link.acknowledged < position) fail_unusable(link);
}

void disconnect_all(ProgressEngine &progress)
{
    ProgressLock turn(progress);
    Transport &transport = turn.transport();
    PeerTable &peers = transport.peers();
    const auto for_each_guest = [&](auto &&visit) {
        for (size_t peer = peers.member_count(); peer < peers.size(); ++peer) {
            Peer &link = peers.at(static_cast<int>(peer));
            if (link.destination != FI_ADDR_NOTAVAIL && !link.failed()) visit(link);
        }
    };

    // Asking all first lets their deadlines run together.
    for_each_guest([&](Peer &link) {
        turn.send(link);
        transport.request_acknowledgement(link, link.filled);
    });
    std::vector<Peer *> owed;
    for_each_guest([&](Peer &link) { owed.push_back(&link); });
    for (Peer *link : owed) turn.await_acknowledgement(*link, link->filled);

    const Instant deadline = Clock::now() + linger;
    const auto wait_for = [&](const Peer &link, auto &&done) {
        turn.retry_until([&] { return link.failed() || done() || Clock::now() > deadline; });
    };
    for_each_guest(
        [&](Peer &link) { wait_for(link, [&] { return transport.try_disconnect(link); }); });
    for_each_guest(
        [&](Peer &link) { wait_for(link, [&] { return link.acknowledged == link.sent; }); });

    for (const Peer *link : owed) {
        if (link->acknowledged < link->filled) fail_unusable(*link);
    }
}

} // namespace ofishim
