// Serves peers' one-sided records, checking every one: against this rank's own regions, and as a
// rail against its neighbours' parts of windows. The engine hands it out only under the progress
// lock.
#pragma once

#include "kernels/layout.hpp"
#include "memory/part_table.hpp"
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
        const PartTable *parts = nullptr; // Of a window, once they are mapped.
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
    void set_parts(const PartTable &parts) { regions_.at(parts.region()).parts = &parts; }
    // Once closed, it is refused as OFISHIM_ERR_CLOSED, which a flush of the window reports.
    void mark_abandoned(uint64_t name) { abandoned_.push_back(name); }
    [[nodiscard]] const std::unordered_map<uint64_t, Region> &regions() const noexcept
    {
        return regions_;
    }

    void note_lost_peer() noexcept { devices_.finish_started(); }
    // `barred` says that its sender has been evicted from a lock.
    ofishim_status serve(wire::Bytes record, Reply &reply, bool barred) noexcept;

    // Null unless that neighbour's part of the window is host memory that is mapped here.
    [[nodiscard]] const Segment *part_of(const Peer &neighbour, uint64_t name) const noexcept;
    static bool can_serve_part(const Segment *part, wire::Bytes record) noexcept;
    ofishim_status serve_part(const Segment &part, wire::Bytes record, Reply &reply) noexcept;

private:
    // The memory that holds a block, or why the block is refused.
    struct Found {
        ofishim_status status;
        const Segment *memory = nullptr;
        const Attachments *attached = nullptr;

        [[nodiscard]] bool has_device() const noexcept
        {
            return memory->device != nullptr || (attached != nullptr && attached->any_on_device());
        }
    };

    ofishim_status serve_block(wire::Bytes bytes, Verb verb, Reply &reply) noexcept;
    ofishim_status serve_if_changed(wire::Bytes bytes, Reply &reply) noexcept;
    ofishim_status serve_pieces(wire::Bytes bytes, Verb verb, Reply &reply) noexcept;
    ofishim_status serve_atomic(wire::Bytes bytes, Reply &reply) noexcept;
    ofishim_status serve_runs(wire::Bytes bytes, Verb verb, Reply &reply) noexcept;
    // `more_follows` is for DeviceTarget::apply().
    ofishim_status apply(uint64_t name, const Action &action, const Block &block,
                         bool more_follows = false);
    // Likewise for the layout at `base`, whose bytes lie packed at `data`.
    ofishim_status apply(uint64_t name, const Action &action, const Layout &layout, uint64_t base,
                         std::byte *data);
    [[nodiscard]] Found find(uint64_t name, const Block &block, bool writes) const noexcept;
    // Null unless they are all host memory that the sender may use so.
    [[nodiscard]] std::byte *host_bytes(uint64_t name, uint64_t address, size_t length,
                                        bool writes) const noexcept;

    const Kernels &kernels_;
    const Stripes &stripes_;
    bool cpu_atomics_;
    bool barred_ = false;           // Whether the sender of the record being served is.
    const Segment *part_ = nullptr; // The neighbour's that it is for, if any.
    DeviceTarget devices_;
    std::unordered_map<uint64_t, Region> regions_;
    std::vector<uint64_t> abandoned_;
    std::vector<ofishim_run> runs_; // Of the record being served.
};

} // namespace ofishim
