#include "onesided/regions.hpp"

#include "base/random.hpp"
#include "memory/system.hpp"

namespace ofishim {

Region::Region(Commons commons, void *base, size_t length) : commons_(commons)
{
    Engine &engine = commons.engine;
    if (length == 0) fail(OFISHIM_ERR_ARGUMENT, "a region cannot be empty");
    require_writable(base, length);
    Driver &driver = engine.driver();
    key_ = {driver.transport().roster().self().address.token,
            random_token(),
            reinterpret_cast<uint64_t>(base),
            length,
            engine.native_atomics() ? 1U : 0U,
            exposure_.emplace(driver, base, length).keys()};
    const std::lock_guard lock(driver.mutex());
    engine.target().open(key_.region, base, length, nullptr);
}

Region::~Region()
{
    const std::lock_guard lock(commons_.engine.driver().mutex());
    commons_.engine.target().close(key_.region);
}

Imports::~Imports()
{
    while (!segments_.empty()) erase(segments_.begin());
}

int Imports::add(const Key &key)
{
    Driver &driver = commons_.engine.driver();
    const std::lock_guard lock(driver.mutex());
    Link *owner = driver.transport().roster().find(key.owner);
    if (owner == nullptr) {
        fail(OFISHIM_ERR_PEER, "the key's owner is not a peer: add it by its address first");
    }
    require_usable(*owner);
    if ((key.native_atomics != 0) != commons_.engine.native_atomics()) {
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
        segment.map_keys(driver.transport(), key.keys);
        commons_.directory.add(segment);
    } catch (...) {
        erase(entry);
        throw;
    }
    return owner->peer;
}

void Imports::forget(const Key &key)
{
    std::unique_lock lock(commons_.engine.driver().mutex());
    const auto find = [&] {
        const auto entry = segments_.find({key.owner, key.region});
        if (entry == segments_.end()) fail(OFISHIM_ERR_ARGUMENT, "the key is not imported");
        return entry;
    };
    const int owner = find()->second.link->peer;
    lock.unlock();
    const DeferredFailure flushed([&] { commons_.engine.flush_peer(owner); });
    lock.lock();
    erase(find());
    flushed.raise();
}

void Imports::forget_all(const Link &owner) noexcept
{
    auto entry = segments_.lower_bound({owner.address.token, 0});
    while (entry != segments_.end() && entry->second.link == &owner) entry = erase(entry);
}

Imports::Segments::iterator Imports::erase(Segments::iterator entry) noexcept
{
    commons_.directory.remove(entry->second);
    entry->second.unmap_keys(commons_.engine.driver().transport());
    return segments_.erase(entry);
}

} // namespace ofishim
