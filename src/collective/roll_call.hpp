// Finds out, during a long wait, which members are late and which are lost.
//
// Once a tick it asks the member that is awaited how far it has come, and also the members that
// follow this one, up to the first that has entered the call. So every member is asked by one that
// waits, even behind a late one, at a cost that grows with the team and not with its square.
// Liveness fails a member that does not answer within the timeout.
#pragma once

#include "collective/members.hpp"

namespace ofishim::collective {

class RollCall {
public:
    explicit RollCall(const Members &members) noexcept : members_(members) {}

    // Before the first take() of a call.
    void reset() noexcept;
    // Goes through the answers to the last one, and asks again. Returns a member that is known to
    // have been lost before it finished the call, or null.
    const Peer *take(uint64_t call, int awaited, std::vector<int> &absent) LOCKED;

private:
    [[nodiscard]] int follower(int distance) const noexcept;
    void ask(int rank) noexcept LOCKED;

    const Members &members_;
    uint64_t round_ = 0;
    int reach_ = 0; // How many followers were asked.
    const Peer *gone_ = nullptr;
    uint64_t gone_before_ = 0; // The first round after that was noticed.
};

} // namespace ofishim::collective
