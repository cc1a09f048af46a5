// An endpoint that listens, and the requests to connect that it receives.
#pragma once

#include "ofi/connection_domain.hpp"

#include <rdma/fi_endpoint.h>

namespace ofishim {

// A request to connect, which is rejected unless a Connection accepts it. It must not outlive its
// PassiveEndpoint.
class ConnectionRequest {
public:
    ConnectionRequest(fid_pep &listener, InfoList info);
    ConnectionRequest(ConnectionRequest &&) noexcept = default;
    ConnectionRequest &operator=(ConnectionRequest &&) = delete;
    ~ConnectionRequest();

    [[nodiscard]] std::optional<Address> peer() const;

private:
    friend Connection;
    fid_pep *listener_;
    InfoList info_;
};

class PassiveEndpoint {
public:
    struct Observer {
        virtual void requested(ConnectionRequest request,
                               std::span<const std::byte> private_data) = 0;

    protected:
        ~Observer() = default;
    };

    // A null `address` means a free port on the domain's interface.
    PassiveEndpoint(ConnectionDomain &domain, const Address *address, Observer &observer);
    ~PassiveEndpoint();

    [[nodiscard]] const Address &address() const noexcept { return address_; }
    // Tells the observer of every request that has come.
    void take_requests();

private:
    friend ConnectionDomain;
    size_t dispatch_events();

    ConnectionDomain &domain_;
    Observer &observer_;
    InfoList info_;
    // Its own, because tcp would otherwise go on to serve half-open sockets of a closed listener.
    std::unique_ptr<EventQueue> events_;
    Owned<fid_pep> endpoint_;
    Address address_;
};

} // namespace ofishim
