// The call that a team is in: its waits, which end when a member is lost, and its failure, which
// is passed on to those who may be waiting for us.
//
// A long wait calls the roll once a tick: it asks the member that is awaited how far it has come,
// and also the members that follow this one, up to the first that has entered the call. So every
// member is asked by one that waits, even behind a late one, at a cost that grows with the team and
// not with its square. Liveness fails a member that does not answer within the timeout.
#pragma once

#include "collective/members.hpp"
#include "progress/idle_hook.hpp"

namespace ofishim::collective {

class Waiter {
public:
    Waiter(const Members &members, IdleHook idle) noexcept : members_(members), idle_(idle) {}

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
    struct RollCall {
        Instant due{};
        int reach = 0; // How many of the members that follow us were asked.
        // One of them that has failed, perhaps after finishing the call.
        const Peer *gone = nullptr;
        uint64_t gone_before = 0; // The first round after that was noticed.
        bool is_lost = false;     // It cannot have finished the call.
    };

    bool can_go_on(int awaited) LOCKED;
    void read_answers(std::vector<int> &absent) LOCKED;
    void ask(int rank) noexcept LOCKED;
    [[nodiscard]] int follower(int distance) const noexcept
    {
        return (members_.rank() + distance) % members_.size();
    }
    [[noreturn, gnu::cold]] void fail_for(int awaited) LOCKED;
    [[noreturn, gnu::cold]] void repeat_failure() const;
    void withdraw() noexcept;

    const Members &members_;
    const IdleHook idle_;
    Call call_;
    uint64_t number_ = 0;
    Instant since_{}; // When the call first had to wait.
    RollCall roll_;
    uint64_t round_ = 0;     // Of the team's roll calls.
    bool published_ = false; // In Inbox::long_wait.
};

} // namespace ofishim::collective
