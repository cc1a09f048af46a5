// A window's dissemination barrier: in round k each member signals the one 2^k places on, and waits
// for the one 2^k places back. A member that loses a partner passes the news along the same paths.
#pragma once

#include "memory/part_table.hpp"
#include "rma/target.hpp"

namespace ofishim {

class WindowBarrier {
public:
    // `parts` are the window's, by rank, and outlive this.
    WindowBarrier(Transport &transport, const PartTable &parts, int rank) noexcept
        : transport_(transport), parts_(parts), rank_(static_cast<size_t>(rank))
    {
    }

    // For the Target, which notes there what other members send.
    [[nodiscard]] BarrierSignals &signals() noexcept LOCKED { return signals_; }
    void wait();

private:
    [[nodiscard]] size_t rank_ahead(size_t round) const noexcept;
    void signal(ProgressLock &lock, size_t round, wire::Kind kind) LOCKED;

    Transport &transport_;
    const PartTable &parts_;
    size_t rank_;
    BarrierSignals signals_ GUARDED;
    uint64_t count_ GUARDED = 0;
};

} // namespace ofishim
