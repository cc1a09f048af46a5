// The data that one member sends to another, in order. Records that arrive before their receive
// are kept; since no call ends before all have entered it, those are at most one call ahead.
#pragma once

#include "collective/protocol.hpp"
#include "kernels/kernels.hpp"

#include <optional>
#include <vector>

namespace ofishim::collective {

struct Receive {
    Call call;
    std::span<std::byte> rest; // Still to be filled.
    Kernel reducer = nullptr;  // Null overwrites.
    bool done = false;
    std::optional<Call> other_call{}; // What the sender turned out to be in.
};

class ReceiveQueue {
public:
    // With room for early barriers, so that only a team's first one allocates.
    ReceiveQueue() { early_.reserve(2 * sizeof(DataRecord)); }

    // `receive` must stay until it is done or canceled.
    void post(Receive &receive) noexcept;
    void cancel() noexcept { posted_ = nullptr; }
    // `record` holds at least a DataRecord. Fails if there is no memory to keep it.
    void deliver(wire::Bytes record);
    [[nodiscard]] bool has_early() const noexcept { return !early_.empty(); }
    // Gives back the memory that a long transfer left.
    void trim() noexcept;

private:
    void apply(wire::Bytes record) noexcept;

    Receive *posted_ = nullptr;
    std::vector<std::byte> early_;
    size_t taken_ = 0;
    bool used_ = false; // Since the last trim().
};

} // namespace ofishim::collective
