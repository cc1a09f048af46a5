// The route of an operation whose segment or local buffers are on a device. It sorts the rows by
// where they lie, and is done with them when it returns.
#pragma once

#include "device/devices.hpp"
#include "rma/device_pipeline.hpp"
#include "rma/flusher.hpp"

#include <functional>

namespace ofishim {

class DeviceRoute {
public:
    using Visit = std::function<void(const Segment &, const Step &)>;
    // Gives all the steps of an operation, in order, each time that it is called.
    using Steps = std::function<void(const Visit &)>;

    DeviceRoute(device::Devices &devices, const Kernels &kernels, Flusher &flusher,
                HostRoutes &host) noexcept
        : devices_(devices), kernels_(kernels), flusher_(flusher), host_(host)
    {
    }

    // False, having done nothing, if no device takes part.
    bool try_transfer(const Action &action, bool fetches, const Steps &steps,
                      OperationCounters::Sample &sample) const;

private:
    void copy_row_by_row(const Segment &segment, Verb verb, const Block &block) const;

    device::Devices &devices_;
    const Kernels &kernels_;
    Flusher &flusher_;
    HostRoutes &host_;
};

// An atomic as an accumulate that fetches. It refers to `atomic`.
struct AtomicStep {
    AtomicStep(uint64_t address, const Atomic &atomic, void *previous) noexcept;

    Action action;
    Step step;
};

} // namespace ofishim
