#include "rma/lease.hpp"

#include "base/scope.hpp"

namespace ofishim {
namespace {

// Half, because a waiter's silence counts from our last answer, which may precede our last tick.
Duration term_for(Duration timeout)
{
    return timeout == Duration::zero() ? Duration::max() : timeout / 2;
}

} // namespace

Lease::Lease(Transport &transport, const RmaPeerStates &states)
    : transport_(transport), states_(states), word_(transport.receiver().notices().lease),
      term_(term_for(transport.options().timeout)), barred_by_(transport.peers())
{
    extend();
}

void Lease::add(Holdings &holdings)
{
    const std::lock_guard lock(mutex_);
    holdings_.push_back(&holdings);
    has_holdings_ = true;
}

void Lease::remove(Holdings &holdings) noexcept
{
    const std::lock_guard lock(mutex_);
    std::erase(holdings_, &holdings);
}

void Lease::on_tick() noexcept
{
    if (has_holdings_ && coarse_now() > expires_at_.load()) ++word_;
    extend();
}

void Lease::renew()
{
    const std::lock_guard renewal(mutex_);
    if (renewing_ || !is_due()) return;
    renewing_ = true;
    const ScopeExit done([this] { renewing_ = false; });
    // Our own warning keeps other threads out until the locks have been read.
    const uint64_t warnings = ++word_ % closer;
    extend();
    for (size_t index = 0; index < holdings_.size(); ++index) holdings_[index]->verify();

    // From here on we refuse our own operations, and those sent before are ahead of this record.
    ProgressLock lock(transport_.progress());
    for (size_t index = 0; index < barred_by_.size(); ++index)
        send(lock, barred_by_[index], wire::Kind::readmit, transport_.peers().self());
    barred_by_.sweep([](const Peer &) { return false; });
    word_ -= warnings;
}

void Lease::note_loss(Peer &home, std::string lock)
{
    close_shortcuts();
    ++losses_;
    latest_loss_ = std::move(lock);
    const ProgressGuard guard(transport_.mutex());
    barred_by_.add(home);
}

void Lease::forget_loss() noexcept
{
    --losses_;
    reopen_shortcuts();
}

void Lease::note_barred_by(Peer &home) noexcept
{
    barred_by_.add(home);
    ++word_;
}

void Lease::fail_for_loss()
{
    const std::lock_guard lock(mutex_);
    fail_for_loss(latest_loss_);
}

void Lease::fail_for_loss(const std::string &lock)
{
    fail(OFISHIM_ERR_LOCK_LOST,
         "this rank has lost %s: it was stopped or cut off for longer than OFISHIM_TIMEOUT, so a "
         "waiter took it for dead. Its operations fail until it has unlocked that",
         lock.c_str());
}

void Lease::send(ProgressLock &lock, Peer &home, wire::Kind kind, const Peer &holder)
{
    Sender &sender = transport_.sender();
    const wire::LeaseRecord record{wire::rma_head(kind, 0, sizeof record), holder.address.token};
    lock.wait_until({Call::lock, home.number}, [&]() LOCKED {
        Message *batch = sender.try_batch(home, {sizeof record});
        if (batch != nullptr) batch->add(record);
        return batch != nullptr || home.failed();
    });
    sender.send(lock, home);
}

void Lease::revoke(Peer &home, const Peer &holder)
{
    ProgressLock lock(transport_.progress());
    if (&home == &transport_.peers().self()) return bar(holder);
    send(lock, home, wire::Kind::bar, holder);
    transport_.sender().await_ack(lock, home, transport_.sender().stream(home).sent);
}

void Lease::bar(const Peer &holder) noexcept
{
    if (!holder.failed()) states_[holder].barred = true;
    if (holder.in_shared_memory) ++transport_.shm_endpoint()->notices(holder).lease;
}

ofishim_status Lease::serve(Peer &from, wire::Bytes bytes) noexcept
{
    wire::LeaseRecord record{};
    if (!wire::take(bytes, record) || !bytes.empty()) return OFISHIM_ERR_ARGUMENT;
    if (record.head.kind == static_cast<uint8_t>(wire::Kind::readmit)) {
        states_[from].barred = false;
    } else if (const Peer *holder = transport_.peers().find(record.holder)) {
        bar(*holder);
    }
    return OFISHIM_OK;
}

} // namespace ofishim
