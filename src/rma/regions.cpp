#include "rma/regions.hpp"

#include "base/random.hpp"
#include "memory/system.hpp"

namespace ofishim {

Region::Region(WindowServices services, void *base, size_t length) : services_(services)
{
    Engine &engine = services.engine;
    if (length == 0) fail(OFISHIM_ERR_ARGUMENT, "a region cannot be empty");
    require_writable(base, length);
    ProgressEngine &progress = engine.progress();
    key_ = {progress.transport().peers().self().address.token,
            random_token(),
            reinterpret_cast<uint64_t>(base),
            length,
            engine.native_atomics() ? 1U : 0U,
            exposed_.emplace(progress, base, length).keys()};
    const std::lock_guard lock(progress.mutex());
    engine.target().open(key_.region, base, length, nullptr);
}

Region::~Region()
{
    const std::lock_guard lock(services_.engine.progress().mutex());
    services_.engine.target().close(key_.region);
}

Imports::~Imports()
{
    while (!segments_.empty()) erase(segments_.begin());
}

int Imports::add(const Key &key)
{
    ProgressEngine &progress = services_.engine.progress();
    const std::lock_guard lock(progress.mutex());
    Peer *owner = progress.transport().peers().find(key.owner);
    if (owner == nullptr) {
        fail(OFISHIM_ERR_PEER, "the key's owner is not a peer: add it by its address first");
    }
    require_usable(*owner);
    if ((key.native_atomics != 0) != services_.engine.native_atomics()) {
        fail(OFISHIM_ERR_SETTING, "%s has another OFISHIM_ATOMICS setting",
             describe(*owner).c_str());
    }
    const auto [entry, added] = segments_.try_emplace({key.owner, key.region});
    if (!added) return owner->peer;

    // Even our own goes by the network, where a release cannot leave it pointing at freed memory.
    Segment &segment = entry->second;
    segment.base = key.base;
    segment.length = key.length;
    segment.region = key.region;
    segment.link = owner;
    try {
        segment.map_keys(progress.transport(), key.keys);
        services_.directory.add(segment);
    } catch (...) {
        erase(entry);
        throw;
    }
    return owner->peer;
}

void Imports::forget(const Key &key)
{
    std::unique_lock lock(services_.engine.progress().mutex());
    const auto find = [&] {
        const auto entry = segments_.find({key.owner, key.region});
        if (entry == segments_.end()) fail(OFISHIM_ERR_ARGUMENT, "the key is not imported");
        return entry;
    };
    const int owner = find()->second.link->peer;
    lock.unlock();
    const DeferredFailure flushed([&] { services_.engine.flush_peer(owner); });
    lock.lock();
    erase(find());
    flushed.raise();
}

void Imports::forget_all(const Peer &owner) noexcept
{
    auto entry = segments_.lower_bound({owner.address.token, 0});
    while (entry != segments_.end() && entry->second.link == &owner) entry = erase(entry);
}

Imports::Segments::iterator Imports::erase(Segments::iterator entry) noexcept
{
    services_.directory.remove(entry->second);
    entry->second.unmap_keys(services_.engine.progress().transport());
    return segments_.erase(entry);
}

} // namespace ofishim
