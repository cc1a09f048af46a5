// Cross-memory attach: the kernel copies between this process and a neighbour's private memory.
#pragma once

#include "memory/grants.hpp"
#include "memory/mapping.hpp"

#include <span>
#include <sys/uio.h>

namespace ofishim {

class LocalRanks;

// In another pid namespace a rank's pid means another process, or none. So it comes with a random
// word that lies in that rank alone, and is not used until that word has been read through it.
struct ProcessProof {
    uint64_t word;
    uint64_t address;
    pid_t pid;
};

// `page` must last as long as the proof is used.
ProcessProof make_process_proof(const Mapping &page);

// Our access to one neighbour.
class CrossMemory {
public:
    CrossMemory(const LocalRanks &local_ranks, int rank, const ProcessProof &proof,
                GrantTable &grants) noexcept
        : local_ranks_(local_ranks), rank_(rank), proof_(proof), grants_(grants)
    {
    }

    // Whether the system lets us. That is found out at the first call.
    [[nodiscard]] bool is_allowed() const noexcept;
    [[nodiscard]] bool reaches(const Grant &wanted) const noexcept
    {
        return find(wanted) && is_allowed();
    }

    // While it lives, the owner does not take the `wanted` memory back.
    class Visit {
    public:
        Visit(const CrossMemory &memory, const Grant &wanted) noexcept;
        Visit(const Visit &) = delete;
        Visit &operator=(const Visit &) = delete;
        ~Visit();

        // Each local piece has a remote one of its length, and those lie within `wanted`. False if
        // not all was copied, after which reaches() is false too.
        [[nodiscard]] bool copy(bool writes, std::span<const iovec> local,
                                const iovec *remote) const noexcept;

    private:
        const CrossMemory &memory_;
        std::optional<uint32_t> slot_; // Empty if it was refused.
    };

private:
    enum class State : uint8_t { untried, allowed, refused };

    [[nodiscard]] std::optional<uint32_t> find(const Grant &wanted) const noexcept;
    [[nodiscard]] bool call_kernel(bool writes, std::span<const iovec> local,
                                   const iovec *remote) const noexcept;

    const LocalRanks &local_ranks_;
    const int rank_;
    const ProcessProof proof_;
    GrantTable &grants_;
    mutable std::atomic<State> state_ = State::untried;
    mutable std::atomic<uint32_t> latest_slot_ = 0;
};

} // namespace ofishim
