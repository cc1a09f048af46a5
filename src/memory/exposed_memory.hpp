// Memory registered for peers' provider operations, on each endpoint that carries some.
#pragma once

#include "transport/transport.hpp"

namespace ofishim {

struct RemoteKeys {
    RemoteKey rma;
    RemoteKey atomics; // Only for a separate endpoint.
};

// Takes the progress lock to come and to go.
class ExposedMemory {
public:
    ExposedMemory(Transport &transport, void *base, size_t length) : transport_(transport)
    {
        const ProgressGuard guard(transport.mutex());
        Endpoint *endpoint = transport.endpoint();
        Endpoint *atomics = transport.atomics_endpoint();
        Registration rma;
        if (endpoint != nullptr && (endpoint->traits().rma || atomics == endpoint)) {
            rma = endpoint->register_memory(base, length, Access::remote);
        }
        if (atomics != nullptr && atomics != endpoint) {
            atomics_ = atomics->register_memory(base, length, Access::remote);
        }
        rma_ = std::move(rma);
    }
    ExposedMemory(const ExposedMemory &) = delete;
    ExposedMemory &operator=(const ExposedMemory &) = delete;
    ~ExposedMemory()
    {
        const ProgressGuard guard(transport_.mutex());
        const Registration rma = std::move(rma_);
        const Registration atomics = std::move(atomics_);
    }

    [[nodiscard]] RemoteKeys keys() const noexcept { return {rma_.key(), atomics_.key()}; }

private:
    Transport &transport_;
    Registration rma_;
    Registration atomics_;
};

} // namespace ofishim
