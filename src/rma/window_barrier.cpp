// A dissemination barrier: in round k each member signals the one 2^k places on, and waits for the
// one 2^k places back. A member that loses a partner passes the news along the same paths.
#include "rma/window.hpp"

namespace ofishim {

void Window::signal(ProgressLock &turn, size_t round, wire::Kind kind)
{
    const Segment &next =
        parts_[(static_cast<size_t>(group_.rank()) + (size_t{1} << round)) % parts_.size()];
    // If it is lost, those who wait for it will find out.
    Message *batch = nullptr;
    turn.engage();
    turn.wait_until([&] {
        batch = turn.transport().try_batch(*next.link, {sizeof(wire::BarrierRecord)});
        return batch != nullptr || next.link->failed();
    });
    if (batch == nullptr) return;
    batch->add(wire::BarrierRecord{
        wire::rma_head(kind, static_cast<unsigned>(round), sizeof(wire::BarrierRecord)),
        next.region, std::max(signals_.lost_rank, 0)});
    turn.send(*next.link);
    // With no thread to post it later, its receiver would wait for our next call.
    if (!services_.engine.progress().attended()) {
        turn.retry_until([&] { return next.link->unposted.first == nullptr; });
    }
    // The caller may well end the process next, so bad news must have arrived by then.
    if (kind == wire::Kind::barrier_broken) turn.await_acknowledgement(*next.link, next.link->sent);
}

void Window::barrier()
{
    // The others must not be left waiting because our own flush failed.
    const DeferredFailure flushed([&] { flush(); });

    ProgressLock turn(services_.engine.progress());
    const size_t size = parts_.size();
    const size_t rounds = std::bit_width(size - 1);
    const uint64_t barrier = ++barriers_;
    size_t round = 0;
    for (; round < rounds && signals_.lost_rank < 0; ++round) {
        signal(turn, round, wire::Kind::barrier_arrived);
        const size_t behind =
            (static_cast<size_t>(group_.rank()) + size - (size_t{1} << round)) % size;
        Peer &link = *parts_[behind].link;
        const Watch watch(turn.transport(), link);
        const auto arrived = [&] { return signals_.arrivals[round] >= barrier; };
        turn.wait_until([&] { return arrived() || link.failed() || signals_.lost_rank >= 0; });
        if (arrived()) continue;
        if (signals_.lost_rank < 0) signals_.lost_rank = static_cast<int>(behind);
        break;
    }
    if (round == rounds) return flushed.raise();

    for (round = 0; round < rounds; ++round) {
        const size_t next = (static_cast<size_t>(group_.rank()) + (size_t{1} << round)) % size;
        if (static_cast<int>(next) != signals_.lost_rank)
            signal(turn, round, wire::Kind::barrier_broken);
    }
    const Peer &lost = *parts_[static_cast<size_t>(signals_.lost_rank) % size].link;
    if (lost.failed()) fail_unusable(lost);
    fail(OFISHIM_ERR_PEER, "%s has died or cannot be reached, as another member reports",
         describe(lost).c_str());
}

} // namespace ofishim
