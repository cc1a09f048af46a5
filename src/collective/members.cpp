#include "collective/members.hpp"

#include "base/hash.hpp"

namespace ofishim::collective {

Members::Members(Dispatcher &dispatcher, std::span<const int> peers, uint64_t tag)
    : dispatcher_(dispatcher)
{
    const ProgressGuard guard(transport().mutex());
    const PeerTable &table = transport().peers();
    if (peers.size() > table.size()) {
        fail(OFISHIM_ERR_ARGUMENT, "a team of %zu cannot be made from %zu peers", peers.size(),
             table.size());
    }
    peers_.resize(peers.empty() ? table.member_count() : peers.size());
    std::vector<uint64_t> identity{tag};
    std::vector<bool> listed(table.size());
    for (size_t index = 0; index < peers_.size(); ++index) {
        Peer &peer = table.at(peers.empty() ? static_cast<int>(index) : peers[index]);
        if (listed[static_cast<size_t>(peer.number)])
            fail(OFISHIM_ERR_ARGUMENT, "peer %d is listed twice in a team", peer.number);
        listed[static_cast<size_t>(peer.number)] = true;
        if (&peer == &table.self()) rank_ = static_cast<int>(index);
        peers_[index] = &peer;
        identity.push_back(peer.address.token);
    }
    if (rank_ < 0) fail(OFISHIM_ERR_ARGUMENT, "the caller is not among the members of the team");
    id_ = {stable_hash(std::as_bytes(std::span(identity))), TeamId::forming};
    inbox_ = &dispatcher.open(id_.key);
}

void Members::take_serial(uint64_t serial)
{
    const ProgressGuard guard(transport().mutex());
    inbox_ = &dispatcher_.move_to({id_.key, serial});
    id_.serial = serial;
}

Members::~Members()
{
    const ProgressGuard guard(transport().mutex());
    dispatcher_.close(id_);
}

} // namespace ofishim::collective
