// The arguments of an operation that is posted to a provider.
#pragma once

#include "ofi/domain.hpp"

#include <rdma/fi_rma.h>

#include <sys/uio.h>

namespace ofishim {

// The base of everything posted. It must stay in place until `finished` has run.
struct Posted {
    fi_context2 provider_scratch{};
    // `error` is 0 or a positive libfabric code; `length` is a receive's. May post again.
    void (*finished)(Posted &posted, int error, size_t length) = nullptr;
};

struct LocalBuffer {
    void *data;
    size_t length;
    void *descriptor;
};

struct RemotePlace {
    fi_addr_t peer;
    uint64_t address; // The owner's own address.
    MappedKey key;

    [[nodiscard]] uint64_t provider_address() const noexcept { return address - key.bias; }
};

struct AtomicRequest {
    fi_op op;
    fi_datatype datatype;
    size_t count; // At most Endpoint::max_atomic_count().
    const void *operand;
    const void *compare; // For FI_CSWAP.
    void *result;        // Null unless it fetches.
    void *descriptor;    // Covers all three buffers.
};

inline ssize_t post_write(fid_ep &endpoint, RemotePlace place, LocalBuffer buffer, uint64_t flags,
                          Posted &posted) noexcept
{
    const iovec source{buffer.data, buffer.length};
    const fi_rma_iov target{place.provider_address(), buffer.length, place.key.key};
    const fi_msg_rma message{&source, &buffer.descriptor, 1, place.peer, &target, 1, &posted, 0};
    return fi_writemsg(&endpoint, &message, flags | FI_COMPLETION | FI_DELIVERY_COMPLETE);
}

inline ssize_t post_read(fid_ep &endpoint, RemotePlace place, LocalBuffer buffer,
                         Posted &posted) noexcept
{
    return fi_read(&endpoint, buffer.data, buffer.length, buffer.descriptor, place.peer,
                   place.provider_address(), place.key.key, &posted);
}

} // namespace ofishim
