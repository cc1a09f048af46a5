#include "transport/peer_table.hpp"

#include "base/error.hpp"

namespace ofishim {

PeerTable::PeerTable(std::vector<Address> members, int rank)
    : rank_(rank), member_count_(members.size()), members_(new Peer[members.size()])
{
    by_token_.reserve(member_count_);
    for (size_t index = 0; index < member_count_; ++index) {
        Peer &link = members_[index];
        link.peer = static_cast<int>(index);
        link.address = std::move(members[index]);
        by_token_.emplace(link.address.token, &link);
    }
}

Peer &PeerTable::at(int peer)
{
    if (Peer *link = member(peer)) return *link;
    if (static_cast<size_t>(peer) >= size()) {
        fail(OFISHIM_ERR_ARGUMENT, "there is no peer %d: the ranks are 0 to %zu", peer, size() - 1);
    }
    return guests_[static_cast<size_t>(peer) - member_count_];
}

Peer *PeerTable::find(uint64_t token) noexcept
{
    const auto found = by_token_.find(token);
    return found == by_token_.end() ? nullptr : found->second;
}

Peer &PeerTable::add(Address address)
{
    const Address &ours = self().address;
    if (address.token == 0) {
        fail(OFISHIM_ERR_ARGUMENT, "%s has no token: it is a channel's address, not a context's",
             to_text(address).c_str());
    }
    const bool sized_alike = ours.format == FI_ADDR_STR || address.name.size() == ours.name.size();
    if (address.format != ours.format || !sized_alike) {
        fail(OFISHIM_ERR_ARGUMENT,
             "%s cannot be reached from %s: the providers or address families differ",
             to_text(address).c_str(), to_text(ours).c_str());
    }
    if (address.atomics_name.empty() != ours.atomics_name.empty()) {
        fail(OFISHIM_ERR_SETTING, "%s has another OFISHIM_ATOMICS setting",
             to_text(address).c_str());
    }
    if (size() >= limit) fail(OFISHIM_ERR_MEMORY, "a context can have %zu peers", limit);

    Peer &link = guests_.emplace_back();
    try {
        by_token_.emplace(address.token, &link);
    } catch (...) {
        guests_.pop_back();
        throw;
    }
    link.peer = static_cast<int>(size() - 1);
    link.address = std::move(address);
    link.needs_introduction = true;
    return link;
}

} // namespace ofishim
