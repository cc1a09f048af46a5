// One connected endpoint.
#pragma once

#include "ofi/connection_domain.hpp"
#include "ofi/operation.hpp"
#include "ofi/passive_endpoint.hpp"

namespace ofishim {

class Connection {
public:
    struct Observer {
        virtual void connected(std::span<const std::byte> private_data) = 0;
        // `error` is a positive libfabric code, or 0 if the other side closed the connection.
        virtual void disconnected(int error) = 0;

    protected:
        ~Observer() = default;
    };

    // Post receives on a new connection, and then start() it.
    Connection(ConnectionDomain &domain, const Address &peer, Observer &observer);
    Connection(ConnectionDomain &domain, ConnectionRequest request, Observer &observer);
    // What was posted may finish during this, and never afterwards.
    ~Connection();

    // These return 0 or a negative libfabric code. A send may return -FI_EAGAIN; a `confirmed` one
    // finishes only once the other side has it.
    ssize_t start(std::span<const std::byte> private_data) noexcept;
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
    std::optional<ConnectionRequest>
        request_; // Last: verbs can reject only while the endpoint lives.
    bool connected_ = false;
};

} // namespace ofishim
