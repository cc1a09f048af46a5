// One reliable-datagram endpoint with its fabric, domain, address vector and completion queue.
// Callers serialise all use of an endpoint and of its registrations.
#pragma once

#include "ofi/completion_queue.hpp"
#include "ofi/inheritance.hpp"
#include "ofi/owned.hpp"
#include "ofi/quirks.hpp"

#include <rdma/fabric.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <list>
#include <span>
#include <string>
#include <sys/uio.h>
#include <vector>

namespace ofishim {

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

    // Null when there is none to pass.
    [[nodiscard]] void *descriptor() const noexcept
    {
        return regions_ != nullptr && *region_ ? descriptor_ : nullptr;
    }
    [[nodiscard]] const RemoteKey &key() const noexcept { return key_; }

private:
    friend class Endpoint;
    using Regions = std::list<Owned<fid_mr>>;

    Regions *regions_ = nullptr; // The endpoint's, so that it can close them all; null if empty.
    Regions::iterator region_{};
    void *descriptor_ = nullptr;
    RemoteKey key_;
};

enum class Access {
    source, // Only read, by our own sends and writes; may be read-only memory.
    local,  // Any of our own operations.
    remote, // Also peers' reads, writes and atomics.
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
    // `caps` are those that `offer` was asked for: a provider may list more than it then serves.
    Endpoint(const Library &library, const fi_info &offer, uint64_t caps);
    Endpoint(const Endpoint &) = delete;
    Endpoint &operator=(const Endpoint &) = delete;
    // Every Registration must be gone.
    ~Endpoint() { shut_down(); }

    // Closes the provider's endpoint, so that it lets go of all posted buffers; nothing completes
    // afterwards. Where registrations must close first, it closes them, leaving their owners empty.
    void shut_down() noexcept;

    [[nodiscard]] const Traits &traits() const noexcept { return traits_; }
    // Gives up what a peer with these traits cannot match.
    void narrow_to(const Traits &peer) noexcept;
    [[nodiscard]] const fi_info &info() const noexcept { return *info_; }
    // In info().addr_format.
    [[nodiscard]] std::span<const std::byte> name() const noexcept { return name_; }
    [[nodiscard]] std::string error_text(int error) const;

    // These fail with an Error that names the cause.
    fi_addr_t insert(std::span<const std::byte> name);
    Registration register_memory(void *base, size_t length, Access access); // With a random key.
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
    // Fails the writes to a lost peer that still need a read, which might never be accepted.
    void give_up_on(fi_addr_t peer) noexcept;
    [[nodiscard]] size_t max_atomic_count(fi_datatype datatype) const noexcept; // Of a plain sum.

    // Drives the provider once and runs `finished` for what completed; returns how many.
    size_t poll()
    {
        if (sealer_.expects()) [[unlikely]]
            sealer_.look();
        return rereads_.empty() ? queue_->poll() : poll_with_rereads();
    }
    // Readable when poll() has work, once may_sleep() has said yes; -1 if there is none.
    [[nodiscard]] int wait_descriptor() const noexcept { return queue_->wait_descriptor(); }
    [[nodiscard]] bool may_sleep() noexcept;
    // A peer's first message has come, so its connection now exists.
    void note_first_contact() noexcept { sealer_.look_everywhere(); }

private:
    // A write that finishes only when its last byte has been read back.
    struct Reread : Posted {
        Endpoint *endpoint = nullptr;
        Posted *write = nullptr;
        RemotePlace last_byte{};
        bool given_up = false;
        Reread *next = nullptr; // Among the free, or those whose read is still to be posted.
    };

    static constexpr size_t max_pieces = 4;

    void open_objects();
    void read_name();
    void read_limits(uint64_t caps);
    void read_atomic_limits();
    void prepare_memory();
    void check_opened(int code, const char *action) const;
    [[nodiscard]] bool has_mode(int mr_mode) const noexcept { return (mr_mode_ & mr_mode) != 0; }
    [[nodiscard]] RemoteKey export_key(fid_mr &region, const void *base) const;

    ssize_t post_write(RemotePlace place, LocalBuffer buffer, Posted &posted) noexcept;
    ssize_t write_and_reread(RemotePlace place, LocalBuffer buffer, Posted &posted) noexcept;
    void finish_reread(Reread &reread, int error);
    size_t poll_with_rereads();

    const Library &library_;
    InfoList info_;
    Quirks quirks_;
    Traits traits_;
    int mr_mode_ = 0; // With the modes from before libfabric 1.5 spelled out.
    std::vector<std::byte> name_;
    std::array<size_t, FI_DOUBLE + 1> max_sums_{};
    ConnectionSealer sealer_;
    std::vector<Reread> rereads_;
    Reread *free_rereads_ = nullptr;
    Reread *due_rereads_ = nullptr;
    std::vector<std::byte> sink_; // Takes the results that are fetched only to prove delivery.

    Owned<fid_fabric> fabric_;
    Owned<fid_domain> domain_;
    Owned<fid_av> addresses_;
    std::unique_ptr<CompletionQueue> queue_;
    Registration::Regions regions_;
    Registration sink_registration_;
    Owned<fid_ep> endpoint_;
};

} // namespace ofishim
