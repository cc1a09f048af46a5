// The fabric, domain and queues that a context's connected endpoints share.
// Callers serialise all use of a domain and of what is made from it.
#pragma once

#include "base/descriptor.hpp"
#include "ofi/address.hpp"
#include "ofi/completion_queue.hpp"
#include "ofi/event_queue.hpp"
#include "ofi/idle_connections.hpp"

#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

namespace ofishim {

class Connection;
class PassiveEndpoint;

struct ConnectionLimits {
    size_t iov_limit = 1;
    size_t max_message = 0;
    size_t depth = 0;             // Of either queue of one endpoint.
    bool registers_local = false; // Local buffers need a descriptor.
};

class ConnectionDomain {
public:
    // Reserves entries of the completion queue. Fails if a NIC's queue has too few left.
    class Reservation {
    public:
        Reservation(ConnectionDomain &domain, size_t entries);
        Reservation(const Reservation &) = delete;
        Reservation &operator=(const Reservation &) = delete;
        ~Reservation() { domain_.reserved_entries_ -= entries_; }

    private:
        ConnectionDomain &domain_;
        size_t entries_;
    };

    // Opens the connected side of the provider and interface that `like` describes. Unless
    // `pin_interface`, a software provider lets the routing table choose the outgoing interface.
    ConnectionDomain(const Library &library, const fi_info &like, bool pin_interface);
    ~ConnectionDomain() = default;

    [[nodiscard]] const ConnectionLimits &limits() const noexcept { return limits_; }
    [[nodiscard]] std::string error_text(int error) const;
    // Null where the provider needs no descriptor.
    Owned<fid_mr> register_memory(const void *base, size_t length, uint64_t access);

    // These return how many entries they read. The first runs Posted::finished, and the second
    // tells observers; neither of those may destroy a Connection.
    size_t poll_transfers()
    {
        idle_connections_.note_poll();
        return completions_->poll();
    }
    size_t poll_connections();
    // One of them is readable when there is work, once may_sleep() has said yes.
    [[nodiscard]] std::array<int, 2> wait_descriptors() const noexcept
    {
        return {epoll_.get(), completions_->wait_descriptor()};
    }
    // One descriptor for both queues. Asking for it makes every message a little slower from then
    // on.
    int joint_descriptor();
    [[nodiscard]] bool may_sleep() noexcept;
    void watch(int descriptor);

private:
    friend Connection;
    friend PassiveEndpoint;

    [[nodiscard]] InfoList info_for(const Address *local, const Address *peer) const;
    void open_completion_queue();
    void unwatch(int descriptor) noexcept;
    void empty_queues() noexcept;
    size_t dispatch_events();

    const Library &library_;
    Descriptor epoll_;
    InfoList info_;
    Quirks quirks_;
    bool pin_interface_;
    ConnectionLimits limits_;
    Owned<fid_fabric> fabric_;
    std::unique_ptr<EventQueue> events_;
    Owned<fid_domain> domain_;
    std::optional<CompletionQueue> completions_;
    std::unordered_map<const fid *, Connection *> connections_;
    std::vector<PassiveEndpoint *> listeners_;
    IdleConnections idle_connections_;
    bool joined_ = false;
    size_t queue_entries_ = 0;
    size_t reserved_entries_ = 0;
    uint64_t next_key_ = 1;
};

// Whether the provider that `like` describes offers a ConnectionDomain on that interface.
bool offers_connections(const Library &library, const fi_info &like);

} // namespace ofishim
