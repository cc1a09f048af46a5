// Connected endpoints, with a fabric, domain and queues of their own.
// Callers serialise all use of a domain and of what is made from it.
#pragma once

#include "base/descriptor.hpp"
#include "ofi/address.hpp"
#include "ofi/completion_queue.hpp"
#include "ofi/endpoint.hpp"

#include <rdma/fi_endpoint.h>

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
    // Room in the completion queue for so many posted operations. Fails if a NIC's has none left.
    class Share {
    public:
        Share(ConnectionDomain &domain, size_t entries);
        Share(const Share &) = delete;
        Share &operator=(const Share &) = delete;
        ~Share() { domain_.completions_shared_ -= entries_; }

    private:
        ConnectionDomain &domain_;
        size_t entries_;
    };

    // Opens the connected side of the provider and interface that `like` describes. Unless
    // `pin_interface`, a software provider leaves the way out to the routing table.
    ConnectionDomain(const Library &library, const fi_info &like, bool pin_interface);
    ConnectionDomain(const ConnectionDomain &) = delete;
    ConnectionDomain &operator=(const ConnectionDomain &) = delete;
    ~ConnectionDomain() = default;

    [[nodiscard]] const ConnectionLimits &limits() const noexcept { return limits_; }
    [[nodiscard]] std::string error_text(int error) const;
    // Null where the provider needs no descriptor.
    Owned<fid_mr> register_memory(const void *base, size_t length, uint64_t access);

    // These return how many things happened. The first runs Posted::finished, and the second tells
    // observers; neither of those may destroy a Connection.
    size_t poll_transfers() { return completions_->poll(); }
    size_t poll_connections();
    // One of them is readable when there is work, once may_sleep() has said yes.
    [[nodiscard]] std::array<int, 2> wait_descriptors() const noexcept
    {
        return {epoll_.get(), completions_->wait_descriptor()};
    }
    // Both as one, which makes every message a little slower from then on.
    int joint_descriptor();
    [[nodiscard]] bool may_sleep() noexcept;
    void watch(int descriptor);

private:
    friend Connection;
    friend PassiveEndpoint;

    struct EventQueue {
        Owned<fid_wait> wait_set;
        Owned<fid_eq> queue;
        int descriptor = -1;
    };

    [[nodiscard]] InfoList info_for(const Address *local, const Address *peer) const;
    EventQueue open_event_queue();
    void unwatch(int descriptor) noexcept;
    [[nodiscard]] bool may_sleep(const EventQueue &events) const noexcept;
    void empty_queues() noexcept;
    size_t drain(const EventQueue &events, PassiveEndpoint *listener);

    const Library &library_;
    Descriptor epoll_;
    InfoList info_;
    Quirks quirks_;
    bool pin_interface_;
    ConnectionLimits limits_;
    Owned<fid_fabric> fabric_;
    EventQueue events_;
    Owned<fid_domain> domain_;
    std::optional<CompletionQueue> completions_;
    std::unordered_map<const fid *, Connection *> connections_;
    std::vector<PassiveEndpoint *> listeners_;
    bool joined_ = false;
    size_t completions_shared_ = 0;
    uint64_t next_key_ = 1;
};

// Whether the provider that `like` describes offers a ConnectionDomain on that interface.
bool offers_connections(const Library &library, const fi_info &like);

// A request to connect, which is rejected unless a Connection accepts it. It must not outlive its
// PassiveEndpoint.
class Invitation {
public:
    Invitation(fid_pep &listener, InfoList info);
    Invitation(Invitation &&) noexcept = default;
    Invitation &operator=(Invitation &&) = delete;
    ~Invitation();

    [[nodiscard]] std::optional<Address> peer() const;

private:
    friend Connection;
    fid_pep *listener_;
    InfoList info_;
};

class PassiveEndpoint {
public:
    struct Observer {
        virtual void invited(Invitation invitation, std::span<const std::byte> greeting) = 0;

    protected:
        ~Observer() = default;
    };

    // A null `address` means a free port on the domain's interface.
    PassiveEndpoint(ConnectionDomain &domain, const Address *address, Observer &observer);
    PassiveEndpoint(const PassiveEndpoint &) = delete;
    PassiveEndpoint &operator=(const PassiveEndpoint &) = delete;
    ~PassiveEndpoint();

    [[nodiscard]] const Address &address() const noexcept { return address_; }
    // Tells the observer of every request that has come.
    void take_requests();

private:
    friend ConnectionDomain;
    ConnectionDomain &domain_;
    Observer &observer_;
    InfoList info_;
    // Its own, because tcp would otherwise go on to serve half-open sockets of a closed listener.
    ConnectionDomain::EventQueue events_;
    Owned<fid_pep> endpoint_;
    Address address_;
};

class Connection {
public:
    struct Observer {
        virtual void connected(std::span<const std::byte> greeting) = 0;
        // `error` is a positive libfabric code, or 0 if the other side just went.
        virtual void disconnected(int error) = 0;

    protected:
        ~Observer() = default;
    };

    // Post receives on a new connection, and then start() it.
    Connection(ConnectionDomain &domain, const Address &peer, Observer &observer);
    Connection(ConnectionDomain &domain, Invitation invitation, Observer &observer);
    Connection(const Connection &) = delete;
    Connection &operator=(const Connection &) = delete;
    // What was posted may finish during this, and never afterwards.
    ~Connection();

    // These return 0 or a negative libfabric code. A send may return -FI_EAGAIN; a `confirmed` one
    // finishes only once the other side has it.
    ssize_t start(std::span<const std::byte> greeting) noexcept;
    ssize_t send(std::span<const LocalBuffer> pieces, bool confirmed, Posted &posted) noexcept;
    ssize_t receive(LocalBuffer buffer, Posted &posted) noexcept;

    [[nodiscard]] std::optional<Address> local_address() const;

    static constexpr size_t max_pieces = 8;

private:
    friend ConnectionDomain;
    void open(fi_info &info);

    ConnectionDomain &domain_;
    Observer &observer_;
    InfoList info_;
    Owned<fid_ep> endpoint_;
    std::optional<Invitation> invitation_; // Last: verbs can reject only while the endpoint lives.
    bool connected_ = false;
};

} // namespace ofishim
