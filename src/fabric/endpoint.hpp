// One reliable-datagram endpoint with its fabric, domain, address vector and completion queue.
// Callers serialise all use of an endpoint and of its registrations.
#pragma once

#include <rdma/fabric.h>
#include <rdma/fi_domain.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <sys/uio.h>

namespace ofishim {

// The base of everything posted. It must stay in place until `finished` has run.
struct Posted {
    fi_context2 provider_scratch{};
    // `error` is 0 or a positive libfabric code; `length` is a receive's. May post again.
    void (*finished)(Posted &posted, int error, size_t length) = nullptr;
};

// What a peer needs to reach registered memory.
struct RemoteKey {
    uint64_t bias = 0;   // Subtract it from an owner's address to get the provider's.
    uint32_t length = 0; // Bytes of `bytes` in use; 0 for no key.
    uint32_t unused = 0;
    std::array<std::byte, 48> bytes{}; // A 64-bit key, or a raw one with its base.
};

// A RemoteKey made usable on this endpoint.
struct MappedKey {
    uint64_t bias = 0;
    uint64_t key = 0;
};

class Registration {
public:
    Registration() = default;
    Registration(Registration &&other) noexcept;
    Registration &operator=(Registration &&other) noexcept;
    ~Registration();

    [[nodiscard]] void *descriptor() const noexcept; // Null when there is none to pass.
    [[nodiscard]] const RemoteKey &key() const noexcept;
};

enum class Access {
    source,   // Only read, by our own sends and writes; may be read-only memory.
    local,    // Any of our own operations.
    remote,   // Also peers' reads, writes and atomics.
};

// What the provider can do and how it is best used: its attributes, corrected by the quirk table.
struct Traits {
    bool rma = false;
    bool tagged = false;          // Otherwise sends and receives ignore their tag.
    bool atomics = false;         // Every AtomicRequest works.
    bool software = false;        // The target's CPU carries out RMA.
    bool pins_pages = false;      // A registration is tied to the pages that it found.
    bool registers_local = false; // Local buffers need a descriptor.
    size_t max_message = 0;       // Of one send.
    size_t max_transfer = 0;      // Of one read or write.
    size_t inject_size = 0;
    size_t iov_limit = 1;
    size_t send_depth = 0;    // Sends, reads, writes and atomics in flight, together.
    size_t receive_depth = 0; // Receives posted at once.
    size_t batch_size = 0;    // The largest send that is still cheap; at most max_message.
    unsigned tag_bits = 0;    // Usable low bits of a tag.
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
};

struct AtomicRequest {
    fi_op op;             // FI_SUM, FI_ATOMIC_WRITE or FI_CSWAP.
    fi_datatype datatype; // FI_INT32 or FI_INT64; with a plain FI_SUM also FI_FLOAT or FI_DOUBLE.
    size_t count;         // 1 when `result` is set.
    const void *operand;
    const void *compare; // For FI_CSWAP.
    void *result;        // Null: a plain sum.
    void *descriptor;    // Covers all three buffers.
};

class Endpoint {
public:
    Endpoint(const Endpoint &) = delete;
    Endpoint &operator=(const Endpoint &) = delete;
    // Every Registration must be gone.
    ~Endpoint();

    // Closes the provider's endpoint, so that it lets go of all posted buffers; nothing completes
    // afterwards. Where registrations must close first, it closes them, leaving their owners empty.
    void shut_down() noexcept;

    [[nodiscard]] const Traits &traits() const noexcept;
    [[nodiscard]] const fi_info &info() const noexcept;
    [[nodiscard]] std::span<const std::byte> name() const noexcept; // In info().addr_format.
    [[nodiscard]] std::string error_text(int error) const;

    // These fail with an Error that names the cause.
    fi_addr_t insert(std::span<const std::byte> name);
    Registration enroll(void *base, size_t length, Access access); // With a random key.
    MappedKey map_key(const RemoteKey &key);
    void unmap_key(MappedKey key) noexcept;

    // These return 0, -FI_EAGAIN (nothing was queued: poll and retry) or another negative code.
    ssize_t inject(fi_addr_t peer, uint64_t tag, const void *data, size_t length) noexcept;
    ssize_t send(fi_addr_t peer, uint64_t tag, std::span<const LocalBuffer> pieces,
                 Posted &posted) noexcept;
    ssize_t receive(uint64_t tag, LocalBuffer buffer, Posted &posted) noexcept; // From anyone.
    // A write or atomic finishes only once it is visible at the target.
    ssize_t write(RemotePlace place, LocalBuffer buffer, Posted &posted) noexcept;
    ssize_t read(RemotePlace place, LocalBuffer buffer, Posted &posted) noexcept;
    ssize_t atomic(RemotePlace place, const AtomicRequest &request, Posted &posted) noexcept;
    void cancel(Posted &posted) noexcept;
    [[nodiscard]] size_t max_atomic_count(fi_datatype datatype) const noexcept; // Of a plain sum.

    // Drives the provider once and runs `finished` for what completed; returns how many.
    size_t poll();
    // Readable when poll() has work, once may_sleep() has said yes; -1 if there is none.
    [[nodiscard]] int wait_descriptor() const noexcept;
    [[nodiscard]] bool may_sleep() noexcept;
};

} // namespace ofishim
