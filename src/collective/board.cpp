#include "collective/board.hpp"

#include "base/relax.hpp"
#include "base/scope.hpp"

namespace ofishim::collective {
namespace {

constexpr unsigned spins_between_clock_reads = 32;

} // namespace

Board::Board(const Members &members, Waiter &waiter, BoardStore &store)
    : members_(members), waiter_(waiter), store_(store), entry_(store.make())
{
}

Board::~Board()
{
    if (state_ == State::unsettled) return;
    if (state_ == State::unused) {
        store_.retire(entry_, 0);
        return;
    }
    for (const Mate &mate : mates_) ++mate.memory->head.signed_off;
    store_.retire(entry_, size());
}

Board::Place Board::place() const noexcept
{
    return {entry_.allocation.chunk_secret(), entry_.allocation.offset()};
}

bool Board::add(LocalRanks &local_ranks, int rank, Place place)
{
    if (rank == members_.rank()) {
        own_ = mates_.size();
        mates_.push_back({rank, &entry_.memory(), nullptr});
        return true;
    }
    const Peer &peer = members_.peer(rank);
    auto chunk = peer.in_shared_memory ? local_ranks.map(peer.number, place.chunk_secret) : nullptr;
    if (!chunk || place.offset > chunk->size() ||
        chunk->size() - place.offset < sizeof(BoardMemory))
        return false;
    auto *memory = reinterpret_cast<BoardMemory *>(chunk->data() + place.offset);
    mates_.push_back({rank, memory, std::move(chunk)});
    return true;
}

void Board::meet()
{
    if (!meets_without_leader()) return meet_through_leader([] {});
    ++step_;
    arrive();
    wake(0, size());
    await(0, size());
}

void Board::arrive() noexcept
{
    BoardMemory::Slot &slot = entry_.memory().head.slots[side_];
    // At a round's second meeting the others may be reading it.
    if (slot.call != waiter_.call()) slot.call = waiter_.call();
    // A waiter sets `needs_waking` before it reads this: one of us sees the other.
    slot.step.store(step_);
}

void Board::wake(size_t first, size_t end) const noexcept
{
    for (size_t member = first; member < end; ++member) {
        const Mate &mate = mates_[member];
        if (mate.memory->head.needs_waking.load())
            members_.transport().shm_endpoint()->wake(members_.peer(mate.rank));
    }
}

bool Board::has_come(size_t member) const noexcept
{
    return mates_[member].memory->head.slots[side_].step.load() >= step_;
}

void Board::await(size_t first, size_t end)
{
    if (const size_t missing = spin(first, end); missing != end) wait_politely(missing, end);
    for (size_t member = first; member < end; ++member) {
        const Call &call = mates_[member].memory->head.slots[side_].call;
        if (call != waiter_.call()) waiter_.fail_mismatch(mates_[member].rank, call);
    }
}

// Returns the first member that has not come.
size_t Board::spin(size_t first, size_t end) const noexcept
{
    Instant deadline{};
    for (unsigned spins = 1;; ++spins) {
        while (first < end && has_come(first)) ++first;
        if (first == end) return end;
        relax();
        if (spins % spins_between_clock_reads != 0) continue;
        if (core_contended_) return first;
        const Instant now = Clock::now();
        if (deadline == Instant{}) deadline = now + wait_policy::memory_spin_time;
        if (now > deadline) return first;
    }
}

void Board::wait_politely(size_t first, size_t end)
{
    std::atomic<bool> &needs_waking = entry_.memory().head.needs_waking;
    needs_waking = true;
    const ScopeExit awake([&] { needs_waking = false; });
    ProgressEngine &progress = members_.transport().progress();
    ProgressLock lock(progress);
    for (size_t member = first; member < end; ++member)
        waiter_.wait(lock, mates_[member].rank, [&] { return has_come(member); });
    core_contended_ = progress.core_is_contended();
}

} // namespace ofishim::collective
