// Fetch-and-adds on one word of another host that wait on this host at the same time travel as one.
// The first to come sends its own. Those that come meanwhile wait, and one of them then sends their
// sum and deals out the numbers. No number is reserved ahead, so none can be left unused.
#pragma once

#include "memory/local_ranks.hpp"
#include "rma/route.hpp"

namespace ofishim {

class Engine;

class CombiningRoute final : public Route {
public:
    CombiningRoute(Engine &engine, const LocalRanks &local_ranks) noexcept
        : engine_(engine), local_ranks_(local_ranks)
    {
    }

    // The operation blocks, and nothing of ours is under way that it could overtake.
    RouteKind start(Operation &operation, Submission *submission) override;

private:
    enum class Turn : uint8_t { leads, goes_alone, was_served };

    Turn await_turn(Operation &operation, CombiningLane &lane, uint64_t mark);
    Turn await_leader(ProgressLock &lock, Operation &operation, CombiningLane &lane,
                      uint64_t mark) LOCKED;
    void lead(const Operation &operation, CombiningLane &lane, uint64_t mark);
    int64_t add(const Operation &operation, int64_t operand);
    void wake(const LocalRanks::Adder &adder) const noexcept;

    Engine &engine_;
    const LocalRanks &local_ranks_;
    // Our request is in use: by another thread, or for good if its leader was lost.
    std::atomic<bool> taken_ = false;
    std::vector<const LocalRanks::Adder *> followers_;
};

} // namespace ofishim
