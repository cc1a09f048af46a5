#include "rma/lease.hpp"

#include "base/scope.hpp"

namespace ofishim {
namespace {

// A waiter may count a tick or two of silence before we fell silent.
Duration term_for(Duration timeout)
{
    return timeout == Duration::zero() ? Duration::max() : timeout - timeout / 5;
}

} // namespace

Lease::Lease(Transport &transport, const RmaPeerStates &states)
    : transport_(transport), states_(states), word_(transport.receiver().notices().lease),
      term_(term_for(transport.options().timeout)), expires_at_(later_by(coarse_now(), term_))
{
}

void Lease::add(Holdings &holdings)
{
    const std::lock_guard lock(mutex_);
    holdings_.push_back(&holdings);
}

void Lease::remove(Holdings &holdings) noexcept
{
    const std::lock_guard lock(mutex_);
    std::erase(holdings_, &holdings);
}

// is_lost() reads the expiry before the word, and so sees one of the two signs.
void Lease::on_tick() noexcept
{
    const Instant now = coarse_now();
    if (held_ != 0 && now > expires_at_.load()) word_ |= expired;
    expires_at_ = later_by(now, term_);
}

bool Lease::renew_or_lose()
{
    const std::lock_guard renewal(mutex_);
    on_tick();
    if (word_ == expired && !std::exchange(renewing_, true)) {
        const ScopeExit done([this] { renewing_ = false; });
        {
            ProgressLock lock(transport_.progress());
            lock.poll(); // A home's notice may have come meanwhile.
        }
        for (size_t index = 0; index < holdings_.size() && (word_ & lost) == 0; ++index)
            if (!holdings_[index]->are_intact()) note_lost();
        word_ &= ~expired;
    }
    return (word_ & lost) != 0;
}

void Lease::fail_for_loss()
{
    fail(OFISHIM_ERR_LOCK_LOST,
         "this rank has lost its locks: it was stopped or cut off for longer than OFISHIM_TIMEOUT "
         "while it held one, so a waiter took it for dead. It can start no further operation");
}

bool Lease::try_send(Peer &to, const Peer &holder, bool notifies) noexcept
{
    const wire::BarRecord record{wire::rma_head(wire::Kind::bar, notifies ? 1 : 0, sizeof record),
                                 holder.address.token};
    Message *batch = transport_.sender().try_batch(to, {sizeof record});
    if (batch == nullptr) return to.failed();
    batch->add(record);
    transport_.sender().send(to);
    return true;
}

// No member is asked for an answer, since one that computes under manual progress would give none.
// The news has a tick to arrive instead.
void Lease::revoke(const PartTable &group, const Peer &home, Peer &holder)
{
    ProgressLock lock(transport_.progress());
    if (holder.failure != OFISHIM_ERR_TIMEOUT && !holder.is_cut_off) return; // It has ended.
    bar(holder, false);
    lock.begin_polling();
    const WaitReason reason{Call::lock, holder.number};
    for (size_t rank = 0; rank < group.size(); ++rank) {
        Peer &member = group.peer(rank);
        if (&member == &transport_.peers().self()) continue;
        lock.wait_until(reason,
                        [&]() LOCKED { return try_send(member, holder, &member == &home); });
    }
    const Instant arrived = Clock::now() + transport_.liveness().tick_period();
    lock.retry_until(reason, [&] { return Clock::now() > arrived; });
}

void Lease::bar(Peer &holder, bool notifies) noexcept
{
    if (&holder == &transport_.peers().self()) return note_lost();
    if (holder.in_shared_memory) transport_.shm_endpoint()->notices(holder).lease |= lost;
    if (holder.failed()) return;
    states_[holder].barred = true;
    transport_.links(holder).keep_rail_from_serving();
    // If this cannot be sent, the holder learns from the first request that is refused.
    if (notifies) try_send(holder, holder, false);
}

ofishim_status Lease::serve(wire::Bytes bytes) noexcept
{
    wire::BarRecord record{};
    if (!wire::take(bytes, record) || !bytes.empty()) return OFISHIM_ERR_ARGUMENT;
    if (Peer *holder = transport_.peers().find(record.holder))
        bar(*holder, record.head.detail != 0);
    return OFISHIM_OK;
}

} // namespace ofishim
