// Memory registered for peers' provider operations, on each endpoint that carries some.
#pragma once

#include "memory/device_memory.hpp"
#include "transport/transport.hpp"

namespace ofishim {

struct RemoteKeys {
    RemoteKey rma;
    RemoteKey atomics; // Only for a separate endpoint.
};

// Memory that cannot be pinned, that is managed, or that is on a device which the provider cannot
// reach, has no keys, and so is reached by messages. With native atomics that is an error instead.
// Takes the progress lock to come and to go.
class ExposedMemory {
public:
    enum class Use {
        heap,   // Our own transfers may borrow its descriptor.
        window, // It goes only once its peers are done with it.
        region, // May be released while peers hold its key.
        read_only_region,
        witnessed_region, // The NIC only reads it, and its peers make sure that it is still there.
    };

    ExposedMemory(Transport &transport, void *base, size_t length, Use use,
                  const DeviceMemory *device = nullptr);
    ExposedMemory(const ExposedMemory &) = delete;
    ExposedMemory &operator=(const ExposedMemory &) = delete;
    ~ExposedMemory();

    [[nodiscard]] RemoteKeys keys() const noexcept { return {rma_.key(), atomics_.key()}; }
    // Why it is not registered, if it should have been.
    [[nodiscard]] const std::string &refusal() const noexcept { return refusal_; }
    void warn_of_refusal() const;

private:
    void register_with_endpoints(size_t length, Use use, const DeviceRange *device) LOCKED;

    Transport &transport_;
    void *base_;
    Registration rma_;
    Registration atomics_;
    std::string refusal_;
};

} // namespace ofishim
