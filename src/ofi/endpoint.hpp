// One reliable-datagram endpoint with its domain, address vector and completion queue.
// Callers serialise all use of an endpoint and of its registrations. Posting allocates nothing.
#pragma once

#include "ofi/close_on_exec.hpp"
#include "ofi/completion_queue.hpp"
#include "ofi/domain.hpp"
#include "ofi/event_queue.hpp"
#include "ofi/idle_connections.hpp"
#include "ofi/operation.hpp"
#include "ofi/read_back.hpp"
#include "ofi/traits.hpp"
#include "ofi/unexpected_messages.hpp"

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace ofishim {

class Endpoint {
public:
    // `caps` are those that `offer` was asked for: a provider may list more than it then serves.
    Endpoint(const Library &library, const fi_info &offer, uint64_t caps);
    // Every Registration must be gone.
    ~Endpoint() { shut_down(); }

    // Closes the provider's endpoint, so that it releases all posted buffers; nothing completes
    // afterwards. Where registrations must close first, it closes them, leaving their owners empty.
    void shut_down() noexcept;
    // A peer has gone silent, so a message of its may have half arrived by then.
    void note_silence() noexcept { may_be_busy_ = true; }

    [[nodiscard]] const Traits &traits() const noexcept { return traits_; }
    // Gives up what a peer with these traits cannot match.
    void narrow_to(const Traits &peer) noexcept { traits_.narrow_to(peer); }
    [[nodiscard]] const fi_info &info() const noexcept { return domain_->info(); }
    // In info().addr_format.
    [[nodiscard]] std::span<const std::byte> name() const noexcept { return name_; }
    [[nodiscard]] std::string error_text(int error) const;
    [[nodiscard]] bool means_stale_key(int error) const noexcept;

    // These fail with an Error that names the cause.
    fi_addr_t insert(std::span<const std::byte> name);
    Registration register_memory(void *base, size_t length, Access access,
                                 const DeviceRange *device = nullptr); // With a random key.
    MappedKey map_key(const RemoteKey &key) { return domain_->map_key(key); }
    void unmap_key(MappedKey key) noexcept { domain_->unmap_key(key); }

    // Gives back what the provider keeps for a peer to which nothing is outstanding.
    void remove(fi_addr_t peer, std::span<const std::byte> name) noexcept;

    // These return 0, -FI_EAGAIN (nothing was queued: poll and retry) or another negative code.
    ssize_t inject(fi_addr_t peer, uint64_t tag, const void *data, size_t length) noexcept;
    ssize_t send(fi_addr_t peer, uint64_t tag, std::span<const LocalBuffer> pieces,
                 Posted &posted) noexcept;
    ssize_t receive(uint64_t tag, LocalBuffer buffer, Posted &posted) noexcept; // From anyone.
    // A write or atomic finishes only once it is visible at the target.
    // With the flag FI_INJECT, its buffer needs no descriptor and is free at once.
    ssize_t write(RemotePlace place, LocalBuffer buffer, Posted &posted,
                  uint64_t flags = 0) noexcept;
    ssize_t read(RemotePlace place, LocalBuffer buffer, Posted &posted) noexcept;
    ssize_t atomic(RemotePlace place, const AtomicRequest &request, Posted &posted) noexcept;
    // From now on, a message whose tag is not 0 may be discarded if it comes before its receive.
    // Returns whether the provider needs that, because it would keep any number of them.
    bool discard_unexpected();
    void cancel(Posted &posted) noexcept;
    // Fails the writes to a lost peer that still need a read, which might never be accepted.
    void give_up_on(fi_addr_t peer) noexcept;

    // The side endpoint shares the addresses and the registrations, but has connections of its own.
    // It has its own queue too, since ofi_rxm crashes in one that outlives an endpoint. `listen`
    // gets that queue's descriptor, which is like wait_descriptor(). If it throws, there is no
    // side.
    void open_side(const std::function<void(int)> &listen);
    [[nodiscard]] bool has_side() const noexcept { return side_ != nullptr; }
    ssize_t read_by_side(RemotePlace place, LocalBuffer buffer, Posted &posted) noexcept;
    // Nothing tells when it has arrived.
    ssize_t inject_write_by_side(RemotePlace place, const void *data, size_t length) noexcept;

    // The most elements in one atomic; 0 if the provider lacks it.
    [[nodiscard]] size_t max_atomic_count(fi_datatype datatype, fi_op op,
                                          bool fetches) const noexcept;

    // Drives the provider once and runs `finished` for what completed; returns how many.
    size_t poll()
    {
        if (socket_marker_.expects_connection()) [[unlikely]]
            socket_marker_.scan();
        idle_connections_.note_poll();
        size_t count = queue_->poll();
        if (side_) count += side_queue_->poll();
        if (read_back_) count += read_back_->post_reads();
        return count;
    }
    // Readable when poll() has work, once may_sleep() has said yes; -1 if there is none.
    [[nodiscard]] int wait_descriptor() const noexcept { return queue_->wait_descriptor(); }
    [[nodiscard]] bool may_sleep() noexcept;
    // There is no descriptor, or it can miss work.
    [[nodiscard]] bool needs_timer() const noexcept
    {
        return wait_descriptor() < 0 || domain_->quirks().waiting == Waiting::lossy;
    }
    // The latest error since the last call that belongs to no operation of ours, or 0.
    int take_unattributed_error() noexcept;
    // A peer's first message has come, so its connection now exists.
    void note_first_contact() noexcept { socket_marker_.scan_all(); }

private:
    void open();
    [[nodiscard]] std::unique_ptr<CompletionQueue> open_queue() const;
    void open_endpoint(Owned<fid_ep> &endpoint, fi_info &offer, CompletionQueue &queue);
    void read_name();
    void require_atomics() const;
    void test_registration();

    const uint64_t caps_;
    Traits traits_;
    std::vector<std::byte> name_;
    // The connectivity check inserts one peer before the transport does, and an address vector must
    // not be given an address twice.
    std::vector<std::byte> first_peer_name_;
    fi_addr_t first_peer_ = FI_ADDR_NOTAVAIL;
    SocketMarker socket_marker_;
    IdleConnections idle_connections_;
    std::vector<std::byte> scratch_; // Takes the results that are fetched only to prove delivery.
    std::unique_ptr<ReadBack> read_back_;            // Null unless the provider needs it.
    std::unique_ptr<UnexpectedMessages> unexpected_; // Likewise.

    std::unique_ptr<Domain> domain_;
    Owned<fid_av> addresses_;
    std::unique_ptr<CompletionQueue> queue_;
    std::unique_ptr<CompletionQueue> side_queue_;
    std::optional<EventQueue> errors_; // Where the provider would abort without one.
    Registration scratch_registration_;
    Owned<fid_ep> endpoint_;
    Owned<fid_ep> side_;
    bool may_be_busy_ = false;
};

} // namespace ofishim
