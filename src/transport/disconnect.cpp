#include "transport/disconnect.hpp"

#include <list>

namespace ofishim {
namespace {

// Telling a peer is optional: one that has died unnoticed must not hold up the close.
constexpr Duration linger = std::chrono::milliseconds(200);

std::vector<Peer *> contacted_dynamic_peers(Transport &transport) LOCKED
{
    const PeerTable &table = transport.peers();
    std::vector<Peer *> peers;
    for (size_t number = table.member_count(); number < table.size(); ++number) {
        Peer &peer = table.at(static_cast<int>(number));
        const bool is_contacted = peer.destination != FI_ADDR_NOTAVAIL ||
                                  transport.sender().stream(peer).sent != 0 ||
                                  transport.sender().open_batch(peer) != nullptr ||
                                  transport.receiver().is_connected(peer);
        if (is_contacted && !peer.failed()) peers.push_back(&peer);
    }
    return peers;
}

} // namespace

void await_delivery(ProgressLock &lock, Transport &transport, Peer &peer)
{
    if (peer.failed()) return;
    Sender &sender = transport.sender();
    const PeerWatch keeps_its_stream(transport.liveness(), peer);
    sender.send(lock, peer);
    const uint64_t position = sender.stream(peer).filled;
    sender.await_ack(lock, peer, position);
    if (sender.stream(peer).acknowledged < position) fail_unusable(peer);
}

void disconnect_all(Transport &transport)
{
    ProgressLock lock(transport.progress());
    Sender &sender = transport.sender();
    std::vector<std::pair<Peer *, uint64_t>> owed; // The thread may send more meanwhile.
    for (Peer *peer : contacted_dynamic_peers(transport)) owed.emplace_back(peer, 0);
    std::list<PeerWatch> keep_their_streams;
    for (const auto &[peer, end] : owed)
        keep_their_streams.emplace_back(transport.liveness(), *peer);
    // Asking all first lets their deadlines run together.
    for (auto &[peer, end] : owed) {
        sender.send(lock, *peer);
        end = sender.stream(*peer).filled;
        sender.request_ack(*peer, end);
    }
    for (const auto &[peer, end] : owed) sender.await_ack(lock, *peer, end);

    const std::vector<Peer *> living = contacted_dynamic_peers(transport);
    const Instant deadline = Clock::now() + linger;
    for (Peer *peer : living) {
        lock.retry_until([&]() LOCKED {
            return sender.try_disconnect(*peer) || peer->failed() || Clock::now() > deadline;
        });
    }
    for (const Peer *peer : living) sender.linger(lock, *peer, sender.stream(*peer).sent, deadline);

    for (const auto &[peer, end] : owed) {
        if (sender.stream(*peer).acknowledged < end) fail_unusable(*peer);
    }
}

} // namespace ofishim
