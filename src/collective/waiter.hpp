// The call that a team is in: its waits, which end when a member is lost, and its failure, which
// is passed on to those who may be waiting for us.
#pragma once

#include "collective/roll_call.hpp"
#include "progress/idle_hook.hpp"

namespace ofishim::collective {

class Waiter {
public:
    Waiter(const Members &members, IdleHook idle) noexcept
        : members_(members), idle_(idle), roll_call_(members)
    {
    }

    // Fails if an earlier call has.
    void enter(const Call &call)
    {
        call_ = call;
        since_ = {};
        if (members_.inbox().broken.load(std::memory_order_relaxed)) [[unlikely]]
            repeat_failure();
        members_.inbox().entered.store(++number_, std::memory_order_release);
    }
    void leave() noexcept
    {
        if (published_) [[unlikely]]
            withdraw();
    }
    [[nodiscard]] const Call &call() const noexcept { return call_; }

    // Polls until `done`, which depends on the member `awaited`. With `unannounced`, as for
    // ProgressLock::retry_until().
    template <class Done>
    void wait(ProgressLock &lock, int awaited, Done &&done, bool unannounced = false) LOCKED
    {
        const auto is_over = [&]() LOCKED {
            if (done()) return true;
            if (can_go_on(awaited)) return false;
            // What it stored in shared memory before it went still counts.
            if (!done()) fail_for(awaited);
            return true;
        };
        const WaitReason reason{counted_as(call_.kind), members_.peer(awaited).number};
        lock.add_idle_hook(idle_);
        if (unannounced) return lock.retry_until(reason, is_over);
        lock.wait_until(reason, is_over);
    }

    [[noreturn, gnu::cold]] void fail_mismatch(int rank, const Call &theirs) const;
    // Breaks the team for the exception being handled, and tells the members `partners`.
    [[gnu::cold]] void break_team(std::span<const int> partners) noexcept;

private:
    bool can_go_on(int awaited) LOCKED;
    [[noreturn, gnu::cold]] void fail_for(int awaited) LOCKED;
    [[noreturn, gnu::cold]] void repeat_failure() const;
    void withdraw() noexcept;

    const Members &members_;
    const IdleHook idle_;
    RollCall roll_call_;
    Call call_;
    uint64_t number_ = 0;
    Instant since_{}; // When the call first had to wait.
    Instant roll_call_due_{};
    const Peer *lost_ = nullptr;
    bool published_ = false; // In Inbox::long_wait.
};

} // namespace ofishim::collective
