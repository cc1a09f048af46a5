// A rank holds its locks only for as long as it answers: a waiter evicts a holder that has been
// silent for the timeout. If that holder was only stopped, it must change nothing when it resumes.
//
// So the lock's home bars the holder's batches, and tells it through shared memory if they are
// neighbours. The holder also notices by the clock that it has been away. It then reads its locks
// before its next operation, and starts none until it has unlocked those that it has lost.
#pragma once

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
        // Calls note_loss() for each lock that is newly found to be lost.
        virtual void verify() = 0;

    protected:
        ~Holdings() = default;
    };

    Lease(Transport &transport, const RmaPeerStates &states);

    // --- The holder's side. ---
    void add(Holdings &holdings);
    void remove(Holdings &holdings) noexcept;

    // Shortcuts read no clock, so they are closed wherever no neighbour would warn us.
    [[nodiscard, gnu::always_inline]] bool closes_shortcuts() const noexcept
    {
        return word_.load(std::memory_order_relaxed) != 0;
    }
    void close_shortcuts() noexcept { word_ += closer; }
    void reopen_shortcuts() noexcept { word_ -= closer; }

    [[nodiscard]] bool has_doubts() const noexcept
    {
        return word_.load(std::memory_order_relaxed) % closer != 0 ||
               losses_.load(std::memory_order_relaxed) != 0;
    }
    // Before an operation. Fails while a lock is lost.
    void require_valid()
    {
        renew_if_due();
        if (losses_.load(std::memory_order_relaxed) != 0) [[unlikely]]
            fail_for_loss();
    }
    void renew_if_due()
    {
        if (has_holdings_.load(std::memory_order_relaxed) && is_due()) [[unlikely]]
            renew();
    }
    // `lock` names it for messages. forget_loss() follows when it has been unlocked.
    void note_loss(Peer &home, std::string lock);
    void forget_loss() noexcept;
    [[noreturn, gnu::cold]] static void fail_for_loss(const std::string &lock);
    // The peer has refused an operation because it bars us.
    void note_barred_by(Peer &home) noexcept LOCKED;
    void on_tick() noexcept;

    // --- The evicting waiter's side. Returns once `home` bars `holder`, or has failed. ---
    void revoke(Peer &home, const Peer &holder);

    // --- The home's side. ---
    ofishim_status serve(Peer &from, wire::Bytes bytes) noexcept LOCKED;

private:
    // The low half of the word counts warnings, and the high half what else closes the shortcuts.
    static constexpr uint64_t closer = uint64_t{1} << 32;

    [[nodiscard]] bool is_due() const noexcept
    {
        return word_.load(std::memory_order_relaxed) % closer != 0 ||
               coarse_now() > expires_at_.load(std::memory_order_relaxed);
    }
    void extend() noexcept { expires_at_ = later_by(coarse_now(), term_); }
    [[gnu::cold]] void renew();
    [[noreturn, gnu::cold]] void fail_for_loss();
    void bar(const Peer &holder) noexcept LOCKED;
    void send(ProgressLock &lock, Peer &home, wire::Kind kind, const Peer &holder) LOCKED;

    Transport &transport_;
    const RmaPeerStates &states_;
    std::atomic<uint64_t> &word_;
    const Duration term_;
    std::atomic<Instant> expires_at_;
    std::atomic<bool> has_holdings_ = false;
    std::atomic<unsigned> losses_ = 0;
    PeerSet barred_by_ GUARDED;

    // Recursive, because a wait in renew() may run callbacks that start operations.
    std::recursive_mutex mutex_;
    std::vector<Holdings *> holdings_;
    std::string latest_loss_;
    bool renewing_ = false;
};

} // namespace ofishim
