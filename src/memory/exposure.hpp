// Memory registered for peers' provider operations, on each endpoint that carries some.
#pragma once

#include "fabric/driver.hpp"

namespace ofishim {

struct RemoteKeys {
    RemoteKey rma;
    RemoteKey atomics; // Only for a separate endpoint.
};

// Takes the driver's lock to come and to go.
class Exposure {
public:
    Exposure(Driver &driver, void *base, size_t length) : driver_(driver)
    {
        const std::lock_guard lock(driver.mutex());
        Endpoint &endpoint = driver.transport().endpoint();
        Endpoint *atomics = driver.transport().atomics_endpoint();
        Registration rma;
        if (endpoint.traits().rma || atomics == &endpoint) {
            rma = endpoint.enroll(base, length, Access::remote);
        }
        if (atomics != nullptr && atomics != &endpoint) {
            atomics_ = atomics->enroll(base, length, Access::remote);
        }
        rma_ = std::move(rma);
    }
    Exposure(const Exposure &) = delete;
    Exposure &operator=(const Exposure &) = delete;
    ~Exposure()
    {
        const std::lock_guard lock(driver_.mutex());
        const Registration rma = std::move(rma_);
        const Registration atomics = std::move(atomics_);
    }

    [[nodiscard]] RemoteKeys keys() const noexcept { return {rma_.key(), atomics_.key()}; }

private:
    Driver &driver_;
    Registration rma_;
    Registration atomics_;
};

} // namespace ofishim
