// The route to a neighbour's private memory: the kernel copies, and the neighbour takes no part. An
// update is a read and a write under the owner's stripes.
#pragma once

#include "memory/grants.hpp"
#include "rma/route.hpp"

namespace ofishim {

class Engine;
class LocalRanks;

class CrossMemoryRoute final : public Route {
public:
    CrossMemoryRoute(Engine &engine, const LocalRanks &local_ranks) noexcept
        : engine_(engine), local_ranks_(local_ranks)
    {
    }

    // What an operation that is at the first block of its segment needs from the owner.
    static Grant needs_of(const Operation &operation) noexcept;

    // Rows that the kernel fails to copy go back to the engine, which sends them.
    RouteKind start(Operation &operation, Submission *submission) override;

private:
    Engine &engine_;
    const LocalRanks &local_ranks_;
};

} // namespace ofishim
