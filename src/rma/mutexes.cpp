#include "rma/mutexes.hpp"

#include "base/backoff.hpp"

namespace ofishim {
namespace {

// Retries thin out as a wait grows, so that waiters do not swamp the mutex's host.
constexpr Backoff retries{8, {}, std::chrono::milliseconds(1)};

} // namespace

Mutexes::Word Mutexes::compare_swap(const Place &place, Word expected, Word wanted) const
{
    Word previous = 0;
    engine().atomic(place.segment, place.address,
                    {AtomicVerb::compare_swap, OFISHIM_INT64, wanted, expected}, &previous,
                    nullptr);
    return previous;
}

bool Mutexes::note_held(const Place &place, bool held)
{
    if (place.segment.local != nullptr || engine().router().native_atomics()) return false;
    const Name name{place.segment.peer, place.address};
    const Lock lock(mutex_);
    auto *const slot = std::ranges::find(held_, held ? Name{} : name);
    if (slot == held_.end()) return false;
    *slot = held ? name : Name{};
    return true;
}

Mutexes::Word Mutexes::take(const Place &place)
{
    const Word holder = compare_swap(place, 0, me());
    if (holder == 0) note_held(place, true);
    return holder;
}

bool Mutexes::try_lock(int rank, size_t index)
{
    return take(locate(window(), rank, index)) == 0;
}

void Mutexes::lock(int rank, size_t index)
{
    const OperationCounters::Sample sample(engine().counters(), Call::lock);
    const Place place = locate(window(), rank, index);
    Word holder = take(place);
    const Instant start = holder == 0 ? Instant{} : Clock::now();
    while (holder != 0) {
        Peer &peer = *window().part(static_cast<int>(holder) - 1).peer;
        Word found = holder;
        std::string lost;
        ofishim_status failure = OFISHIM_OK;
        {
            Transport &transport = engine().transport();
            ProgressLock lock(transport.progress());
            const PeerWatch watch(transport.liveness(), peer);
            Instant due{};
            lock.wait_outside({Call::lock, peer.number}, [&] {
                const Instant now = Clock::now();
                if (now < due) return false;
                due = now + retries.pause_after(now - start);
                found = take(place);
                const ProgressGuard guard(transport.mutex());
                return found != holder || peer.failed();
            });
            transport.progress().status().note_synchronisation();
            failure = peer.failure;
            if (peer.failed()) lost = describe(peer) + " " + peer.failure_text;
        }
        if (found == holder) {
            (void)compare_swap(place, holder, 0);
            fail(failure, "the holder of mutex %zu on rank %d is lost: %s", index, rank,
                 lost.c_str());
        }
        holder = found;
    }
}

void Mutexes::unlock(int rank, size_t index)
{
    const DeferredFailure flushed([&] { engine().flusher().flush_all(); });
    const Place place = locate(window(), rank, index);
    note_held(place, false);
    if (compare_swap(place, me(), 0) != me()) {
        fail(OFISHIM_ERR_ARGUMENT, "mutex %zu on rank %d is not held by this rank", index, rank);
    }
    flushed.raise();
}

void Mutexes::release(int rank, size_t index)
{
    const Place place = locate(window(), rank, index);
    if (!note_held(place, false)) return unlock(rank, index);
    const DeferredFailure flushed([&] { engine().flusher().flush_all(); });
    // It compares, because a waiter that took us for dead may have passed the mutex on.
    engine().compare_store(place.segment, place.address, me(), 0);
    flushed.raise();
}

} // namespace ofishim
