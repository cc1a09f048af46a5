// One posted operation, from the call until its completion is read.
#pragma once

#include "fake/packet.hpp"
#include "fake/pin.hpp"
#include "fake/port.hpp"

#include <memory>
#include <vector>

namespace fake {

class Endpoint;

struct Buffer {
    void *data;
    size_t length;
    void *descriptor;
    std::shared_ptr<Pin> pin{};
};

struct Operation {
    Packet request{}; // A receive has its tag here, and then the tag that matched.
    fi_addr_t peer = FI_ADDR_UNSPEC;
    uint64_t ignored_tag_bits = 0;
    size_t remote_length = 0;
    void *context = nullptr;
    std::vector<Buffer> sources{};
    std::vector<Buffer> sinks{};
    bool silent = false; // Only a failure is reported.

    Endpoint *owner = nullptr;
    LinkId link = no_link;
    std::string answer{}; // Goes into the sinks at the last moment.
    size_t lost = 0;      // By truncation.
    int error = 0;
};

using OperationPtr = std::unique_ptr<Operation>;

} // namespace fake
