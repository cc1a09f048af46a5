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
        bool of_window;
        const Attachments *attached = nullptr; // Of a dynamic window: all that peers may reach.
        bool serves_barred = false;

        [[nodiscard]] bool on_device() const noexcept
        {
            return memory.device != nullptr || (attached != nullptr && attached->any_on_device());
        }
    };

    // With `cpu_atomics` false, accumulates and atomics belong to the provider and are refused.
    Target(const Kernels &kernels, const Stripes &stripes, bool cpu_atomics) noexcept
        : kernels_(kernels), stripes_(stripes), cpu_atomics_(cpu_atomics), devices_(kernels)
    {
    }

    // `name` is random. `device` is null for host memory.
    void open(uint64_t name, void *base, size_t length, bool of_window, bool read_only = false,
              const DeviceMemory *device = nullptr);
    void open_dynamic(uint64_t name, uint64_t end, const Attachments &attached);
    void open_to_barred(uint64_t name) { regions_.at(name).serves_barred = true; }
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
    ofishim_status serve_fetch(wire::Bytes bytes, Reply &reply) noexcept;
    // `reply` is null if none is wanted.
    ofishim_status serve_atomic(wire::Bytes bytes, AtomicVerb verb, Reply *reply) noexcept;
    // The region that holds `count` pieces of `width` bytes, or null.
    const Region *find(uint64_t name, const Places &places, size_t count, size_t width,
                       Bounds bounds, Verb verb) const;
    const Region *find(const wire::BlockRecord &record, Verb verb) const;
    [[nodiscard]] ofishim_status check(Verb verb, unsigned detail, size_t width) const noexcept;

    const Kernels &kernels_;
    const Stripes &stripes_;
    bool cpu_atomics_;
    bool barred_ = false; // The sender of the record in hand.
    DeviceTarget devices_;
    std::unordered_map<uint64_t, Region> regions_;
    std::vector<uint64_t> abandoned_;
};

} // namespace ofishim
