#include "collective/host_group.hpp"

#include "base/scope.hpp"

namespace ofishim::collective {

HostGroup::HostGroup(const Members &members, Waiter &waiter, SlotStore &store)
    : members_(members), waiter_(waiter), store_(store), entry_(store.make())
{
}

HostGroup::~HostGroup()
{
    if (state_ == State::unsettled) return;
    if (state_ == State::unused) {
        store_.retire(entry_, 0);
        return;
    }
    for (const Member &local : local_) ++local.memory->head.released_by;
    store_.retire(entry_, size());
}

HostGroup::Place HostGroup::place() const noexcept
{
    return {entry_.allocation.chunk_secret(), entry_.allocation.offset()};
}

bool HostGroup::add(LocalRanks &local_ranks, int rank, Place place)
{
    if (rank == members_.rank()) {
        own_ = local_.size();
        local_.push_back({rank, &entry_.memory()});
        return true;
    }
    const Peer &peer = members_.peer(rank);
    std::shared_ptr<void> neighbour;
    {
        const ProgressGuard guard(members_.transport().mutex());
        neighbour = members_.transport().keep_neighbour(peer);
    }
    auto chunk = peer.in_shared_memory ? local_ranks.map(peer.number, place.chunk_secret) : nullptr;
    if (!chunk || place.offset > chunk->size() || chunk->size() - place.offset < sizeof(SlotMemory))
        return false;
    auto *memory = reinterpret_cast<SlotMemory *>(chunk->data() + place.offset);
    local_.push_back({rank, memory, std::move(chunk), std::move(neighbour)});
    return true;
}

void HostGroup::meet()
{
    if (!meets_without_leader()) return meet_through_leader([] {});
    ++step_;
    arrive();
    wake(0, size());
    await(0, size());
}

void HostGroup::arrive() noexcept
{
    SlotMemory::Slot &slot = entry_.memory().head.slots[slot_];
    // At a round's second meeting the others may be reading it.
    if (slot.call != waiter_.call()) slot.call = waiter_.call();
    // A waiter sets `needs_waking` before it reads this: one of us sees the other.
    slot.step.store(step_);
}

void HostGroup::wake(size_t first, size_t end) const noexcept
{
    for (size_t member = first; member < end; ++member) {
        const Member &local = local_[member];
        if (local.memory->head.needs_waking.load())
            members_.transport().shm_endpoint()->wake(members_.peer(local.rank));
    }
}

bool HostGroup::has_arrived(size_t member) const noexcept
{
    return local_[member].memory->head.slots[slot_].step.load() >= step_;
}

void HostGroup::await(size_t first, size_t end)
{
    if (const size_t missing = spin(first, end); missing != end) wait_with_progress(missing, end);
    for (size_t member = first; member < end; ++member) {
        const Call &call = local_[member].memory->head.slots[slot_].call;
        if (call != waiter_.call()) waiter_.fail_mismatch(local_[member].rank, call);
    }
}

// Returns the first member that has not come.
size_t HostGroup::spin(size_t first, size_t end) const noexcept
{
    const auto have_all_come = [&] {
        while (first < end && has_arrived(first)) ++first;
        return first == end;
    };
    if (have_all_come()) return end;
    const Duration limit = core_contended_ ? Duration{} : wait_policy::memory_spin_time;
    members_.transport().shm_endpoint()->spin_until(limit, have_all_come);
    return first;
}

void HostGroup::wait_with_progress(size_t first, size_t end)
{
    std::atomic<bool> &needs_waking = entry_.memory().head.needs_waking;
    needs_waking = true;
    const ScopeExit awake([&] { needs_waking = false; });
    ProgressEngine &progress = members_.transport().progress();
    ProgressLock lock(progress);
    // Those who share our core are on their way here, and a yield to them costs less than a sleep.
    const bool prefers_yields = true;
    for (size_t member = first; member < end; ++member)
        waiter_.wait(
            lock, local_[member].rank, [&] { return has_arrived(member); }, prefers_yields);
    core_contended_ = progress.core_is_contended();
}

} // namespace ofishim::collective
