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
    : engine_(services.engine), lease_(engine_.lease()), handles_(services.handles), kind_(kind)
{
    constexpr size_t usually_held = 8;
    holdings_.reserve(usually_held);
    lease_.add(*this);
}

Locks::~Locks()
{
    lease_.remove(*this);
    const Lock lock(lease_.holding_mutex);
    for (size_t left = holdings_.size(); left != 0; --left) lease_.end_holding();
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

inline Locks::Holdings::iterator Locks::find(LockName name, bool changing) noexcept
{
    auto found = std::ranges::lower_bound(holdings_, name, {}, &Holding::name);
    for (; found != holdings_.end() && found->name == name; ++found) {
        if (found->changing == changing) return found;
    }
    return holdings_.end();
}

// A rank has one reader's bit in each lock, which two of its threads cannot share. A thread that
// wants a mutex waits for the other like any rank.
// True if it has also been taken.
inline bool Locks::begin_taking(LockName name, ofishim_lock_mode mode)
{
    constexpr int every_rank = LockName::every_rank;
    const Lock lock(lease_.holding_mutex);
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
    Holding &holding = place == holdings_.end() ? holdings_.emplace_back(Holding{name, mode})
                                                : *holdings_.insert(place, {name, mode});
    lease_.begin_holding();
    holding.changing = !try_take_mapped(table(), name, mode);
    return !holding.changing;
}

inline void Locks::forget(Holdings::iterator holding) noexcept
{
    holdings_.erase(holding);
    lease_.end_holding();
}

bool Locks::lock(LockName name, ofishim_lock_mode mode, bool wait)
{
    const OperationCounters::Sample sample(engine_.counters(), Call::lock);
    lease_.require_valid();
    if (begin_taking(name, mode)) return true;
    bool taken = false;
    const ScopeExit record([&] {
        const Lock lock(lease_.holding_mutex);
        if (!taken) return forget(find(name, true));
        find(name, true)->changing = false;
    });
    taken = take_lock(table(), name, mode, wait, idle_);
    if (taken && kind_ == LockKind::rwlock && name.rank != LockName::every_rank)
        engine_.note_locked(*window_->part(name.rank).peer);
    return taken;
}

void Locks::unlock(LockName name, bool confirm)
{
    const bool lost = lease_.is_lost();
    ofishim_lock_mode mode{};
    {
        const Lock lock(lease_.holding_mutex);
        const auto found = find(name, false);
        if (found == holdings_.end()) {
            if (name.rank != LockName::every_rank) require_lock(table(), name);
            fail(OFISHIM_ERR_ARGUMENT, "%s is not held by this rank", describe(name).c_str());
        }
        mode = found->mode;
        if (!lost && try_release_mapped(table(), name, mode)) return forget(found);
        found->changing = true;
    }
    // Another thread may take the lock only after the release, which would otherwise clear its bit.
    const ScopeExit done([&] {
        const Lock lock(lease_.holding_mutex);
        forget(find(name, true));
    });
    bool was_ours = true;
    const DeferredFailure released([&] { was_ours = release_lock(table(), name, mode, confirm); });
    if (!was_ours) lease_.note_lost();
    if (lost || !was_ours) Lease::fail_for_loss();
    released.raise();
}

// Other threads start no lock or unlock meanwhile, since each first checks the lease.
bool Locks::are_intact()
{
    const Holdings before = [this] {
        const Lock lock(lease_.holding_mutex);
        return holdings_;
    }();
    return std::ranges::all_of(before, [&](const Holding &holding) {
        if (holding.changing || !was_evicted(table(), holding.name, holding.mode)) return true;
        const Lock lock(lease_.holding_mutex);
        return find(holding.name, false) == holdings_.end();
    });
}

} // namespace ofishim
