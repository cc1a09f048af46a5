#include "collective/slot_store.hpp"

namespace ofishim::collective {

SlotStore::Entry::Entry(Heap &heap) : allocation(heap, sizeof(SlotMemory), false, true)
{
    allocation.commit();
    std::construct_at(&memory().head);
}

// Freeing would wipe what a slower neighbour has yet to read. Its own mapping keeps the pages.
SlotStore::~SlotStore()
{
    for (Entry &entry : entries_) entry.allocation.quarantine();
}

SlotStore::Entry &SlotStore::make()
{
    const Lock lock(mutex_);
    sweep();
    return entries_.emplace_back(heap_);
}

void SlotStore::retire(Entry &entry, size_t readers) noexcept
{
    const Lock lock(mutex_);
    entry.readers = readers;
    sweep();
}

void SlotStore::sweep() noexcept
{
    entries_.remove_if([](const Entry &entry) {
        return entry.readers && entry.memory().head.released_by == *entry.readers;
    });
}

} // namespace ofishim::collective
