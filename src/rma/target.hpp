// Serves peers' one-sided records against this rank's own regions, checking every one.
// The engine hands it out only under the progress lock.
#pragma once

#include "memory/segment.hpp"
#include "rma/action.hpp"
#include "rma/device_target.hpp"
#include "rma/records.hpp"
#include "transport/message.hpp"

#include <unordered_map>

namespace ofishim {

class Target {
public:
    struct Region {
        Segment memory;
        bool of_window = false;
        const Attachments *attached = nullptr; // Of a dynamic window: all that peers may reach.
        bool serves_barred = false;
    };

    // With `cpu_atomics` false, accumulates and atomics belong to the provider and are refused.
    Target(const Kernels &kernels, const Stripes &stripes, bool cpu_atomics) noexcept
        : kernels_(kernels), stripes_(stripes), cpu_atomics_(cpu_atomics), devices_(kernels)
    {
    }

    // Its segment needs only the range, the random name, `read_only` and any `device`.
    void open(Region region);
    void close(uint64_t name) noexcept
    {
        devices_.close(name);
        regions_.erase(name);
    }
    // Once closed, it is refused as OFISHIM_ERR_CLOSED, which a flush of the window reports.
    void mark_abandoned(uint64_t name) { abandoned_.push_back(name); }
    [[nodiscard]] const std::unordered_map<uint64_t, Region> &regions() const noexcept
    {
        return regions_;
    }

    void note_lost_peer() noexcept { devices_.finish_started(); }
    // `barred` says that its sender has been evicted from a lock.
    ofishim_status serve(wire::Bytes record, Reply &reply, bool barred) noexcept;

private:
    ofishim_status serve_block(wire::Bytes bytes, Verb verb, Reply &reply) noexcept;
    ofishim_status serve_pieces(wire::Bytes bytes, Verb verb, Reply &reply) noexcept;
    ofishim_status serve_atomic(wire::Bytes bytes, Reply &reply) noexcept;
    // False if no region holds the block. `more_follows` is for DeviceTarget::apply().
    bool apply(uint64_t name, const Action &action, const Block &block, bool more_follows = false);
    [[nodiscard]] const Region *find(uint64_t name, const Block &block, bool writes) const;

    const Kernels &kernels_;
    const Stripes &stripes_;
    bool cpu_atomics_;
    bool barred_ = false; // Whether the sender of the record being served is.
    DeviceTarget devices_;
    std::unordered_map<uint64_t, Region> regions_;
    std::vector<uint64_t> abandoned_;
};

} // namespace ofishim
