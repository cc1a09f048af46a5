#include "rma/mutexes.hpp"

#include "base/backoff.hpp"

namespace ofishim {
namespace {

// Retries thin out as a wait grows, so that waiters do not swamp the mutex's host.
constexpr Backoff retries{8, {}, std::chrono::milliseconds(1)};

} // namespace

Mutexes::Word Mutexes::compare_swap(int rank, size_t index, Word expected, Word wanted)
{
    const size_t count = window_.part(rank).length / sizeof(Word);
    if (index >= count) {
        fail(OFISHIM_ERR_ARGUMENT, "there is no mutex %zd on rank %d, which has %zu",
             static_cast<ssize_t>(index), rank, count);
    }
    TargetMap &space = window_.space();
    uint64_t place = index * sizeof(Word);
    const Segment segment = space.locate(rank, place, sizeof(Word));
    Word previous = 0;
    space.engine().atomic(segment, place,
                          {AtomicVerb::compare_swap, OFISHIM_INT64, wanted, expected}, &previous,
                          nullptr);
    return previous;
}

bool Mutexes::try_lock(int rank, size_t index)
{
    return compare_swap(rank, index, 0, me()) == 0;
}

void Mutexes::lock(int rank, size_t index)
{
    const OperationCounters::Sample sample(window_.space().engine().counters(), Call::lock);
    Word holder = compare_swap(rank, index, 0, me());
    const Instant start = holder == 0 ? Instant{} : Clock::now();
    while (holder != 0) {
        Peer &peer = *window_.part(static_cast<int>(holder) - 1).peer;
        Word found = holder;
        std::string lost;
        ofishim_status failure = OFISHIM_OK;
        {
            Transport &transport = window_.space().engine().transport();
            ProgressLock lock(transport.progress());
            const PeerWatch watch(transport.liveness(), peer);
            Instant due{};
            lock.wait_outside({Call::lock, peer.number}, [&] {
                const Instant now = Clock::now();
                if (now < due) return false;
                due = now + retries.pause_after(now - start);
                found = compare_swap(rank, index, 0, me());
                const ProgressGuard guard(transport.mutex());
                return found != holder || peer.failed();
            });
            transport.progress().status().note_synchronisation();
            failure = peer.failure;
            if (peer.failed()) lost = describe(peer) + " " + peer.failure_text;
        }
        if (found == holder) {
            compare_swap(rank, index, holder, 0);
            fail(failure, "the holder of mutex %zu on rank %d is lost: %s", index, rank,
                 lost.c_str());
        }
        holder = found;
    }
}

void Mutexes::unlock(int rank, size_t index)
{
    const DeferredFailure flushed([&] { window_.space().engine().flusher().flush_all(); });
    if (compare_swap(rank, index, me(), 0) != me()) {
        fail(OFISHIM_ERR_ARGUMENT, "mutex %zu on rank %d is not held by this rank", index, rank);
    }
    flushed.raise();
}

} // namespace ofishim
