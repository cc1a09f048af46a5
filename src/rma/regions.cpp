#include "rma/regions.hpp"

#include "base/random.hpp"

namespace ofishim {

Region::Region(WindowServices services, void *base, size_t length, bool read_only,
               std::optional<int> device)
    : services_(services)
{
    Engine &engine = services.engine;
    if (length == 0) fail(OFISHIM_ERR_ARGUMENT, "a region cannot be empty");
    device_ = borrow_memory(engine, base, length, device, !read_only);
    Transport &transport = engine.transport();
    using Use = ExposedMemory::Use;
    const bool is_witnessed = !device_ && Witnesses::are_needed(transport);
    const Use use = is_witnessed ? Use::witnessed_region
                    : read_only  ? Use::read_only_region
                                 : Use::region;
    key_ = {transport.peers().self().address.token,
            random_token(),
            reinterpret_cast<uint64_t>(base),
            length,
            engine.router().native_atomics() ? 1U : 0U,
            exposed_.emplace(transport, base, length, use, device_.get()).keys(),
            read_only ? 1U : 0U,
            device_ ? 1U : 0U};
    exposed_->warn_of_refusal();
    const ProgressGuard guard(transport.mutex());
    engine.target().open({{.base = key_.base,
                           .length = length,
                           .device = device_.get(),
                           .region = key_.region,
                           .read_only = read_only}});
    try {
        if (is_witnessed && key_.keys.rma.length != 0) key_.witness = engine.witnesses().make();
    } catch (...) {
        engine.target().close(key_.region);
        throw;
    }
}

void Region::release()
{
    const DeferredFailure alive([&] {
        if (device_) device_->require_alive();
    });
    services_.handles.destroy(this);
    alive.raise();
}

Region::~Region()
{
    if (key_.witness.address != 0) services_.engine.witnesses().revoke(key_.witness);
    const ProgressGuard guard(services_.engine.transport().mutex());
    services_.engine.target().close(key_.region);
}

Imports::~Imports()
{
    while (!segments_.empty()) erase(segments_.begin());
}

ofishim_key_info Imports::add(const Key &key)
{
    Transport &transport = services_.engine.transport();
    const ProgressGuard guard(transport.mutex());
    Peer *owner = transport.peers().find(key.owner);
    if (owner == nullptr) {
        fail(OFISHIM_ERR_PEER, "the key's owner is not a peer: add it by its address first");
    }
    require_usable(*owner);
    if ((key.native_atomics != 0) != services_.engine.router().native_atomics()) {
        fail(OFISHIM_ERR_SETTING, "%s has another OFISHIM_ATOMICS setting",
             ofishim::describe(*owner).c_str());
    }
    if (key.length > PartTable::longest_part) fail(OFISHIM_ERR_ARGUMENT, "the key is damaged");
    const auto [entry, added] =
        segments_.try_emplace({key.owner, key.region}, transport.peers(), nullptr);
    if (!added) return describe(entry->second.at(0));

    // Even our own goes by the network, where a release cannot leave it pointing at freed memory.
    PartTable &table = entry->second;
    try {
        table.start(key.region, {owner});
        if (key.read_only != 0) table.set_read_only();
        if (key.on_device != 0) table.set_on_device(0);
        table.set(0, key.base, key.length, services_.engine.keys().add(*owner, 0, key.keys));
        services_.engine.witnesses().add(*owner, key.region, key.witness);
        services_.directory.add(table);
    } catch (...) {
        erase(entry);
        throw;
    }
    return describe(table.at(0));
}

ofishim_key_info Imports::describe(const Segment &imported) const noexcept
{
    const auto support = [&](Verb verb) LOCKED {
        return services_.engine.router().nic_reaches(imported, verb) ? OFISHIM_SUPPORT_NATIVE
                                                                     : OFISHIM_SUPPORT_EMULATED;
    };
    return {0,
            imported.base,
            imported.length,
            imported.peer->number,
            0,
            support(Verb::get),
            imported.read_only ? OFISHIM_SUPPORT_ABSENT : support(Verb::put)};
}

void Imports::forget(const Key &key)
{
    ProgressMutex &mutex = services_.engine.transport().mutex();
    const auto find = [&]() LOCKED {
        const auto entry = segments_.find({key.owner, key.region});
        if (entry == segments_.end()) fail(OFISHIM_ERR_ARGUMENT, "the key is not imported");
        return entry;
    };
    const ProgressGuard guard(mutex);
    const int owner = find()->second.peer(0).number;
    const DeferredFailure flushed = mutex.without_lock(
        [&] { return DeferredFailure([&] { services_.engine.flusher().flush_peer(owner); }); });
    erase(find());
    flushed.raise();
}

void Imports::forget_all(const Peer &owner) noexcept
{
    auto entry = segments_.lower_bound({owner.address.token, 0});
    while (entry != segments_.end() && &entry->second.peer(0) == &owner) entry = erase(entry);
}

Imports::Segments::iterator Imports::erase(Segments::iterator entry) noexcept
{
    services_.directory.remove(entry->second);
    if (const PartTable &table = entry->second; table.size() != 0) {
        services_.engine.keys().remove(table.peer(0), table.at(0).key);
        services_.engine.witnesses().remove(table.peer(0), table.region());
    }
    return segments_.erase(entry);
}

} // namespace ofishim
