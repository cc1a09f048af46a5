// The one lock service, behind both mutexes and shared locks: a set of locks, and those of them
// that this rank holds.
#pragma once

#include "rma/lock_protocol.hpp"

namespace ofishim {

class Locks final : Lease::Holdings {
public:
    // Both collective. `count` gives this rank's, or fails for all the group.
    static Locks &make(WindowServices services, const Group &group, LockKind kind,
                       const std::function<size_t()> &count);
    void free();

    // Use make().
    Locks(WindowServices services, LockKind kind);
    Locks(const Locks &) = delete;
    Locks &operator=(const Locks &) = delete;
    ~Locks();

    [[nodiscard]] Engine &engine() const noexcept { return engine_; }
    // Of one rank, which must exist.
    [[nodiscard]] LockName name(int rank, size_t index) const;
    void set_idle_hook(IdleHook idle) noexcept { idle_ = idle; }

    // Only one that does not wait can return false.
    bool lock(LockName name, ofishim_lock_mode mode, bool wait);
    // With `confirm`, the lock is free for all when this returns.
    void unlock(LockName name, bool confirm);

private:
    struct Holding {
        LockName name;
        ofishim_lock_mode mode;
        bool changing = true; // It is being taken or released.
    };
    using Holdings = std::vector<Holding>;

    [[nodiscard]] LockTable table() const noexcept { return {*window_, kind_}; }
    [[nodiscard]] std::string describe(LockName name) const;
    Holdings::iterator find(LockName name, bool changing) noexcept REQUIRES(lease_.holding_mutex);
    bool begin_taking(LockName name, ofishim_lock_mode mode);
    void forget(Holdings::iterator holding) noexcept REQUIRES(lease_.holding_mutex);
    bool are_intact() override;

    Engine &engine_;
    Lease &lease_;
    HandleRegistry &handles_;
    const LockKind kind_;
    Window *window_ = nullptr;
    IdleHook idle_;
    Holdings holdings_
        GUARDED_BY(lease_.holding_mutex); // By name. Threads that wait for a mutex each have one.
};

} // namespace ofishim
