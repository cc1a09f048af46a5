// A rank holds its locks only for as long as it answers: a waiter evicts a holder that has been
// silent for the timeout. If that holder was only stopped, it must change nothing when it resumes.
//
// So the waiter first has the lock's group bar the holder's batches. The holder's neighbours tell
// it so through shared memory, and the lock's home by a message. The holder also sees by the clock
// that it has been away, and then reads its locks before its next operation. An eviction is final,
// because the waiter, to whom the holder is a failed peer, would evict it from any other lock too.
#pragma once

#include "memory/part_table.hpp"
#include "rma/peer_state.hpp"
#include "rma/records.hpp"
#include "transport/transport.hpp"

#include <mutex>

namespace ofishim {

class Lease {
public:
    // A set of locks, of which this rank may hold some.
    class Holdings {
    public:
        virtual bool are_intact() = 0;

    protected:
        ~Holdings() = default;
    };

    Lease(Transport &transport, const RmaPeerStates &states);

    // --- The holder's side. ---
    void add(Holdings &holdings);
    void remove(Holdings &holdings) noexcept;
    // It guards what every set holds, so that a lock costs no further atomic here.
    SpinMutex holding_mutex;
    // Around each lock that is held or being taken.
    void begin_holding() noexcept REQUIRES(holding_mutex)
    {
        const size_t before = held_.load(std::memory_order_relaxed);
        held_.store(before + 1, std::memory_order_relaxed);
        // Otherwise the ticks keep it up to date.
        if (before == 0 && !transport_.progress().has_thread())
            expires_at_ = later_by(coarse_now(), term_);
    }
    void end_holding() noexcept REQUIRES(holding_mutex)
    {
        held_.store(held_.load(std::memory_order_relaxed) - 1, std::memory_order_relaxed);
    }

    // It reads no clock: a neighbour that evicts this rank sets the word itself.
    [[nodiscard, gnu::always_inline]] bool closes_shortcuts() const noexcept
    {
        return word_.load(std::memory_order_relaxed) != 0;
    }
    [[nodiscard]] bool is_lost() { return (has_expired() || word_.load() != 0) && renew_or_lose(); }
    void require_valid()
    {
        if (is_lost()) [[unlikely]]
            fail_for_loss();
    }
    void note_lost() noexcept { word_ |= lost; }
    [[noreturn, gnu::cold]] static void fail_for_loss();
    void on_tick() noexcept;

    // --- The side of the waiter, before it evicts `holder` from a lock of `group` on `home`. ---
    void revoke(const PartTable &group, const Peer &home, Peer &holder);

    // --- The side of the group's other members. ---
    ofishim_status serve(wire::Bytes bytes) noexcept LOCKED;

private:
    // The bits of the word.
    static constexpr uint64_t lost = 1;
    static constexpr uint64_t expired = 2;

    [[nodiscard]] bool has_expired() const noexcept
    {
        return held_.load(std::memory_order_relaxed) != 0 && coarse_now() > expires_at_.load();
    }
    [[gnu::cold]] bool renew_or_lose();
    void bar(Peer &holder, bool notifies) noexcept LOCKED;
    bool try_send(Peer &to, const Peer &holder, bool notifies) noexcept LOCKED;

    Transport &transport_;
    const RmaPeerStates &states_;
    std::atomic<uint64_t> &word_;
    const Duration term_;
    std::atomic<Instant> expires_at_;
    std::atomic<size_t> held_ = 0;

    // Recursive, because a wait for a lock's home may run callbacks that start operations.
    std::recursive_mutex mutex_;
    std::vector<Holdings *> holdings_;
    bool renewing_ = false;
};

} // namespace ofishim
