#include "memory/key_table.hpp"

namespace ofishim {

KeyTable::Index KeyTable::add(const Peer &peer, uint64_t chunk, const RemoteKeys &keys)
{
    Endpoint *endpoint = transport_.endpoint();
    Endpoint *atomics = transport_.atomics_endpoint();
    if (endpoint == nullptr || (keys.rma.length == 0 && keys.atomics.length == 0)) return none;

    std::vector<Keys> &entries = by_peer_[peer].entries;
    auto entry = chunk == 0 ? entries.end() : std::ranges::find(entries, chunk, &Keys::chunk);
    if (entry == entries.end()) entry = std::ranges::find(entries, 0U, &Keys::users);
    const auto index = static_cast<size_t>(entry - entries.begin());
    if (entry != entries.end() && entry->users != 0) {
        ++entry->users;
        return static_cast<Index>(index);
    }
    if (index == none) {
        if (atomics == nullptr) return none; // Messages need no key.
        fail(OFISHIM_ERR_MEMORY, "with native atomics, %s can have at most %u windows and regions",
             describe(peer).c_str(), unsigned{none});
    }

    Keys made{.rma = {}, .atomics = {}, .chunk = chunk, .users = 1};
    try {
        if (keys.rma.length != 0) {
            made.atomics = made.rma = endpoint->map_key(keys.rma);
            made.has_rma = true;
        }
        if (keys.atomics.length != 0 && atomics != nullptr) {
            made.atomics = atomics->map_key(keys.atomics);
            made.has_atomics = true;
        }
        (entry == entries.end() ? entries.emplace_back() : *entry) = made;
    } catch (...) {
        unmap(made);
        throw;
    }
    return static_cast<Index>(index);
}

void KeyTable::remove(const Peer &peer, Index index) noexcept
{
    if (index == none) return;
    std::vector<Keys> &entries = by_peer_[peer].entries;
    if (--entries[index].users == 0) unmap(std::exchange(entries[index], {}));
    while (!entries.empty() && entries.back().users == 0) entries.pop_back();
}

void KeyTable::unmap(const Keys &keys) noexcept
{
    if (keys.has_rma) transport_.endpoint()->unmap_key(keys.rma);
    if (keys.has_atomics) transport_.atomics_endpoint()->unmap_key(keys.atomics);
}

} // namespace ofishim
