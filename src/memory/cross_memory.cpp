#include "memory/cross_memory.hpp"

#include "base/random.hpp"
#include "memory/local_ranks.hpp"

#include <cstring>
#include <sys/mman.h>

namespace ofishim {

ProcessProof make_process_proof(const Mapping &page)
{
    const uint64_t word = random_token();
    std::memcpy(page.data(), &word, sizeof word);
    madvise(page.data(), page.size(), MADV_WIPEONFORK);
    return {word, reinterpret_cast<uint64_t>(page.data()), getpid()};
}

// We never call prctl(PR_SET_PTRACER): it has one value for the process, which the MPI may have
// set.
bool CrossMemory::is_allowed() const noexcept
{
    if (State untried = State::untried; state_ == untried) {
        uint64_t word = 0;
        const iovec local{&word, sizeof word};
        const iovec remote{reinterpret_cast<void *>(proof_.address), sizeof word};
        // A filter may forbid writes alone.
        const bool proven = call_kernel(false, {&local, 1}, &remote) && word == proof_.word &&
                            call_kernel(true, {&local, 1}, &remote);
        state_.compare_exchange_strong(untried, proven ? State::allowed : State::refused);
    }
    return state_ == State::allowed;
}

std::optional<uint32_t> CrossMemory::find(const Grant &wanted) const noexcept
{
    const auto slot = grants_.find(wanted, latest_slot_.load(std::memory_order_relaxed));
    if (slot) latest_slot_.store(*slot, std::memory_order_relaxed);
    return slot;
}

CrossMemory::Visit::Visit(const CrossMemory &memory, const Grant &wanted) noexcept
    : memory_(memory), slot_(memory.find(wanted))
{
    if (slot_ && !(memory.is_allowed() && memory.grants_.enter(*slot_, wanted))) slot_.reset();
}

CrossMemory::Visit::~Visit()
{
    if (slot_) memory_.grants_.leave(*slot_);
}

bool CrossMemory::Visit::copy(bool writes, std::span<const iovec> local,
                              const iovec *remote) const noexcept
{
    if (!slot_) return false;
    const bool copied = memory_.call_kernel(writes, local, remote);
    // The neighbour has died, has become privileged, or has memory that the kernel cannot pin.
    if (!copied) memory_.state_ = State::refused;
    return copied;
}

bool CrossMemory::call_kernel(bool writes, std::span<const iovec> local,
                              const iovec *remote) const noexcept
{
    ssize_t bytes = 0;
    for (const iovec &piece : local) bytes += static_cast<ssize_t>(piece.iov_len);
    // The kernel ends its sign of life before it can give the pid to another process.
    return !local_ranks_.has_ended(rank_) &&
           (writes ? process_vm_writev : process_vm_readv)(proof_.pid, local.data(), local.size(),
                                                           remote, local.size(), 0) == bytes;
}

} // namespace ofishim
