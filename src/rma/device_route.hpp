// The route of an operation whose segment or local buffers are on a device. It sorts the rows by
// where they lie, and hands what passes through host memory or the NIC back to the engine.
#pragma once

#include "rma/route.hpp"

namespace ofishim {

class Engine;

class DeviceRoute final : public Route {
public:
    explicit DeviceRoute(Engine &engine) noexcept : engine_(engine) {}

    // Asks the driver about every buffer, and so also refuses a bad one before anything has moved.
    bool finds_device_memory(Operation &operation) const;
    RouteKind start(Operation &operation, Submission *submission) override;

private:
    void copy_row_by_row(const Segment &segment, Verb verb, const Block &block) const;

    Engine &engine_;
};

} // namespace ofishim
