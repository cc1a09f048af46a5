#include "rma/barrier.hpp"

namespace ofishim {

size_t WindowBarrier::rank_ahead(size_t round) const noexcept
{
    return (rank_ + (size_t{1} << round)) % parts_.size();
}

void WindowBarrier::signal(ProgressLock &lock, size_t round, wire::Kind kind)
{
    Peer &peer = parts_.peer(rank_ahead(round));
    Sender &sender = transport_.sender();
    // If it is lost, those who wait for it will find out.
    Message *batch = nullptr;
    lock.begin_polling();
    lock.wait_until({Call::wait, peer.number}, [&]() LOCKED {
        batch = sender.try_batch(peer, {sizeof(wire::BarrierRecord)});
        return batch != nullptr || peer.failed();
    });
    if (batch == nullptr) return;
    batch->add(wire::BarrierRecord{
        wire::rma_head(kind, static_cast<unsigned>(round), sizeof(wire::BarrierRecord)),
        parts_.region(), std::max(signals_.lost_rank, 0)});
    sender.send(lock, peer);
    // With no thread to post it later, its receiver would wait for our next call.
    if (!transport_.progress().has_thread())
        lock.retry_until([&]() LOCKED { return !sender.has_unposted(peer); });
    // The caller may well end the process next, so bad news must have arrived by then.
    if (kind == wire::Kind::barrier_broken) sender.await_ack(lock, peer, sender.stream(peer).sent);
}

void WindowBarrier::wait()
{
    ProgressLock lock(transport_.progress());
    const size_t size = parts_.size();
    const size_t rounds = std::bit_width(size - 1);
    const uint64_t barrier = ++count_;
    size_t round = 0;
    for (; round < rounds && signals_.lost_rank < 0; ++round) {
        signal(lock, round, wire::Kind::barrier_arrived);
        const size_t behind = (rank_ + size - (size_t{1} << round)) % size;
        Peer &peer = parts_.peer(behind);
        const PeerWatch watch(transport_.liveness(), peer);
        const auto arrived = [&]() LOCKED { return signals_.arrivals[round] >= barrier; };
        lock.wait_until({Call::barrier, peer.number}, [&]() LOCKED {
            return arrived() || peer.failed() || signals_.lost_rank >= 0;
        });
        if (arrived()) continue;
        if (signals_.lost_rank < 0) signals_.lost_rank = static_cast<int>(behind);
        break;
    }
    transport_.progress().status().note_synchronisation();
    if (round == rounds) return;

    for (round = 0; round < rounds; ++round) {
        if (static_cast<int>(rank_ahead(round)) != signals_.lost_rank)
            signal(lock, round, wire::Kind::barrier_broken);
    }
    const Peer &lost = parts_.peer(static_cast<size_t>(signals_.lost_rank) % size);
    if (lost.failed()) fail_unusable(lost);
    fail(OFISHIM_ERR_PEER, "%s has died or cannot be reached, as another member reports",
         describe(lost).c_str());
}

} // namespace ofishim
