#include "transport/peer_table.hpp"

#include "base/error.hpp"

namespace ofishim {

PeerTable::PeerTable(std::vector<Address> members, int rank)
    : rank_(rank), peers_(members.size()), known_count_(members.size()),
      slot_count_(initial_slots())
{
    by_token_.reserve(members.size());
    for (size_t index = 0; index < members.size(); ++index) {
        Peer &peer = peers_[index];
        peer.number = static_cast<int>(index);
        peer.slot = static_cast<uint32_t>(index);
        peer.address = std::move(members[index]);
        by_token_.emplace(peer.address.token, &peer);
    }
}

Peer &PeerTable::at(int number) const
{
    if (static_cast<size_t>(number) >= size()) {
        fail(OFISHIM_ERR_ARGUMENT, "there is no peer %d: the ranks are 0 to %zu", number,
             size() - 1);
    }
    return peers_[static_cast<size_t>(number)];
}

Peer *PeerTable::find(uint64_t token) const noexcept
{
    const auto found = by_token_.find(token);
    return found == by_token_.end() ? nullptr : found->second;
}

void PeerTable::require_reachable(const Address &address) const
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
}

Peer &PeerTable::add(Address address)
{
    if (Peer *known = find(address.token)) return *known;
    require_reachable(address);
    if (size() >= limit) fail(OFISHIM_ERR_MEMORY, "a context can have %zu peers", limit);

    if (free_slots_.empty()) add_slot();
    const auto entry = by_token_.emplace(address.token, nullptr).first;
    try {
        entry->second = &peers_.grow();
    } catch (...) {
        by_token_.erase(entry);
        throw;
    }
    Peer &peer = *entry->second;
    peer.number = static_cast<int>(size() - 1);
    peer.slot = free_slots_.back();
    free_slots_.pop_back();
    peer.address = std::move(address);
    known_count_ = size();
    return peer;
}

void PeerTable::add_slot()
{
    for (Extension *extension : extensions_) extension->grow_to(slot_count_ + 1);
    if (const size_t dynamic = slot_count_ - member_count(); failed_.capacity() < dynamic) {
        free_slots_.reserve(2 * dynamic);
        failed_.reserve(2 * dynamic);
    }
    free_slots_.push_back(static_cast<uint32_t>(slot_count_++));
}

void PeerTable::note_failure(Peer &peer) noexcept
{
    if (member(peer.number) == nullptr) failed_.push_back(&peer);
}

bool PeerTable::try_retire(Peer &peer) noexcept
{
    const uint32_t slot = peer.slot;
    for (const Extension *extension : extensions_) {
        if (extension->in_use(slot)) return false;
    }
    for (Extension *extension : extensions_) extension->reset(slot);
    peer.slot = static_cast<uint32_t>(member_count());
    free_slots_.push_back(slot);
    return true;
}

} // namespace ofishim
