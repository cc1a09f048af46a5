#include "rma/locks.hpp"

#include "base/scope.hpp"
#include "base/text.hpp"

namespace ofishim {

Locks &Locks::make(WindowServices services, const Group &group, LockKind kind,
                   const std::function<size_t()> &count)
{
    Locks *locks = nullptr;
    const auto describe = [&] {
        const size_t wanted = count();
        const size_t each = LockTable::bytes_each(kind, group);
        if (wanted > PTRDIFF_MAX / each) {
            fail(OFISHIM_ERR_ARGUMENT, "the count of %s is negative or too large: %zd",
                 kind == LockKind::mutex ? "mutexes" : "locks", static_cast<ssize_t>(wanted));
        }
        locks = &services.handles.make<Locks>(services, kind);
        return MemoryRequest{
            .base = nullptr, .length = wanted * each, .allocate = true, .of_locks = true};
    };
    try {
        Window &window = Window::make(services, group, std::cref(describe));
        locks->window_ = &window;
        return *locks;
    } catch (...) {
        services.handles.destroy(locks);
        throw;
    }
}

void Locks::free()
{
    Window &window = *window_;
    handles_.destroy(this);
    window.free();
}

Locks::Locks(WindowServices services, LockKind kind)
    : engine_(services.engine), handles_(services.handles), kind_(kind)
{
    constexpr size_t usually_held = 8;
    holdings_.reserve(usually_held);
    engine_.lease().add(*this);
}

Locks::~Locks()
{
    engine_.lease().remove(*this);
    for (const Holding &holding : holdings_) settle_with_lease(holding);
}

LockName Locks::name(int rank, size_t index) const
{
    window_->space().require_rank(rank);
    return {index, rank};
}

std::string Locks::describe(LockName name) const
{
    const auto index = static_cast<ssize_t>(name.index);
    return name.rank == LockName::every_rank
               ? format("%s %zd on every rank", table().noun(), index)
               : format("%s %zd on rank %d", table().noun(), index, name.rank);
}

Locks::Holdings::iterator Locks::find(LockName name, bool changing) noexcept
{
    auto found = std::ranges::lower_bound(holdings_, name, {}, &Holding::name);
    for (; found != holdings_.end() && found->name == name; ++found) {
        if ((found->state == Holding::State::changing) == changing) return found;
    }
    return holdings_.end();
}

// A rank has one reader's bit in each lock, which two of its threads cannot share. A thread that
// wants a mutex waits for the other like any rank.
void Locks::begin_taking(LockName name, ofishim_lock_mode mode)
{
    constexpr int every_rank = LockName::every_rank;
    const Lock lock(mutex_);
    const auto place = std::ranges::lower_bound(holdings_, name, {}, &Holding::name);
    if (kind_ == LockKind::rwlock) {
        const auto first = std::ranges::lower_bound(holdings_, LockName{name.index, every_rank}, {},
                                                    &Holding::name);
        const bool overlaps = first != holdings_.end() && first->name.index == name.index &&
                              (name.rank == every_rank || first->name.rank == every_rank);
        if (overlaps || (place != holdings_.end() && place->name == name)) {
            fail(OFISHIM_ERR_ARGUMENT, "this rank already holds or is taking %s",
                 describe(overlaps ? first->name : name).c_str());
        }
    }
    holdings_.insert(place, {name, mode});
}

bool Locks::lock(LockName name, ofishim_lock_mode mode, bool wait)
{
    const OperationCounters::Sample sample(engine_.counters(), Call::lock);
    engine_.lease().require_valid();
    begin_taking(name, mode);
    bool taken = false;
    const ScopeExit record([&] {
        const Lock lock(mutex_);
        const auto holding = find(name, true);
        if (!taken) return (void)holdings_.erase(holding);
        holding->state = Holding::State::held;
        // It may guard memory of this host, while its home is too far away to warn us in time.
        holding->closes_shortcuts =
            mode == OFISHIM_LOCK_EXCLUSIVE && window_->space().mapped_part(name.rank) == nullptr;
        if (holding->closes_shortcuts) engine_.lease().close_shortcuts();
    });
    taken = take_lock(table(), name, mode, wait, idle_);
    return taken;
}

void Locks::unlock(LockName name, bool confirm)
{
    engine_.lease().renew_if_due();
    const Holding holding = [&] {
        const Lock lock(mutex_);
        const auto found = find(name, false);
        if (found != holdings_.end()) return std::exchange(*found, {name, found->mode});
        if (name.rank != LockName::every_rank) require_lock(table(), name);
        fail(OFISHIM_ERR_ARGUMENT, "%s is not held by this rank", describe(name).c_str());
    }();
    // Only then may another thread take it, or our release would undo its mark.
    const ScopeExit forget([&] {
        settle_with_lease(holding);
        const Lock lock(mutex_);
        holdings_.erase(find(name, true));
    });
    const bool lost = holding.state == Holding::State::lost;
    bool was_ours = true;
    const DeferredFailure released(
        [&] { was_ours = release_lock(table(), name, holding.mode, confirm); });
    if (lost || !was_ours) Lease::fail_for_loss(describe(name));
    released.raise();
}

void Locks::settle_with_lease(const Holding &holding) const noexcept
{
    if (holding.closes_shortcuts) engine_.lease().reopen_shortcuts();
    if (holding.state == Holding::State::lost) engine_.lease().forget_loss();
}

// Other threads' locks and unlocks wait for the lease meanwhile.
void Locks::verify()
{
    const Holdings before = [this] {
        const Lock lock(mutex_);
        return holdings_;
    }();
    for (const Holding &holding : before) {
        if (holding.state != Holding::State::held) continue;
        Peer *home = find_eviction(table(), holding.name, holding.mode);
        if (home == nullptr) continue;
        const Lock lock(mutex_);
        const auto found = find(holding.name, false);
        if (found == holdings_.end()) continue;
        engine_.lease().note_loss(*home, describe(holding.name));
        found->state = Holding::State::lost;
    }
}

} // namespace ofishim
