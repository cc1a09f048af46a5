// A queue of connection events and endpoints' errors that a thread can sleep on.
#pragma once

#include "ofi/owned.hpp"
#include "ofi/quirks.hpp"

#include <rdma/fi_eq.h>

#include <array>
#include <optional>
#include <span>

namespace ofishim {

struct ConnectionEvent {
    static constexpr uint32_t failed = UINT32_MAX;

    uint32_t kind = failed; // Or FI_CONNREQ, FI_CONNECTED or FI_SHUTDOWN.
    const fid *endpoint = nullptr;
    int error = 0;                             // A positive libfabric code, if it failed.
    InfoList request{};                        // With FI_CONNREQ.
    std::span<const std::byte> private_data{}; // In the buffer given to read().
};

class EventQueue {
public:
    struct alignas(fi_eq_cm_entry) Buffer {
        static constexpr size_t max_private_data = 256;
        std::array<std::byte, sizeof(fi_eq_cm_entry) + max_private_data> bytes{};
    };

    EventQueue(const Library &library, fid_fabric &fabric, Waiting waiting);

    [[nodiscard]] fid &handle() const noexcept { return queue_->fid; }
    // Nothing if the queue is empty.
    std::optional<ConnectionEvent> read(Buffer &buffer);
    // Readable when there is an event, once may_sleep() has said yes.
    [[nodiscard]] int wait_descriptor() const noexcept { return descriptor_; }
    [[nodiscard]] bool may_sleep() const noexcept;

private:
    const Library &library_;
    fid_fabric &fabric_;
    Owned<fid_wait> wait_set_;
    Owned<fid_eq> queue_;
    int descriptor_ = -1;
};

} // namespace ofishim
