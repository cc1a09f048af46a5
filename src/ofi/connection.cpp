#include "ofi/connection.hpp"

#include "ofi/close_on_exec.hpp"

#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>

namespace ofishim {

Connection::Connection(ConnectionDomain &domain, const Address &peer, Observer &observer)
    : domain_(domain), observer_(observer), info_(domain.info_for(nullptr, &peer))
{
    open(*info_);
}

Connection::Connection(ConnectionDomain &domain, ConnectionRequest request, Observer &observer)
    : domain_(domain), observer_(observer), request_(std::move(request))
{
    open(*request_->info_);
}

void Connection::open(fi_info &info)
{
    const auto must = [&](int code) { check(domain_.library_, code, "open a connected endpoint"); };
    must(open_into(endpoint_, [&](fid_ep **endpoint) {
        return fi_endpoint(domain_.domain_.get(), &info, endpoint, nullptr);
    }));
    must(fi_ep_bind(endpoint_.get(), &domain_.events_->handle(), 0));
    must(fi_ep_bind(endpoint_.get(), &domain_.completions_->handle(), FI_TRANSMIT | FI_RECV));
    must(fi_enable(endpoint_.get()));
    domain_.connections_.emplace(&endpoint_->fid, this);
}

Connection::~Connection()
{
    domain_.connections_.erase(&endpoint_->fid);
    request_.reset();
    domain_.empty_queues(); // Closing may discard what has already arrived,
    if (connected_) (void)fi_shutdown(endpoint_.get(), 0);
    endpoint_.reset();
    domain_.empty_queues(); // or leave entries that name this endpoint and what it had posted.
}

ssize_t Connection::start(std::span<const std::byte> private_data) noexcept
{
    if (!request_) {
        const int code =
            fi_connect(endpoint_.get(), info_->dest_addr, private_data.data(), private_data.size());
        mark_socket_to_peer(*info_);
        return code;
    }
    const int code = fi_accept(endpoint_.get(), private_data.data(), private_data.size());
    if (code == 0) info_ = std::move(request_->info_);
    request_.reset();
    return code;
}

ssize_t Connection::send(std::span<const LocalBuffer> pieces, bool confirmed,
                         Posted &posted) noexcept
{
    std::array<iovec, max_pieces> list;
    std::array<void *, max_pieces> descriptors;
    for (size_t index = 0; index < pieces.size(); ++index) {
        list[index] = {pieces[index].data, pieces[index].length};
        descriptors[index] = pieces[index].descriptor;
    }
    const fi_msg message{
        list.data(), descriptors.data(), pieces.size(), FI_ADDR_UNSPEC, &posted, 0};
    return fi_sendmsg(endpoint_.get(), &message,
                      FI_COMPLETION | (confirmed ? FI_TRANSMIT_COMPLETE : FI_INJECT_COMPLETE));
}

ssize_t Connection::receive(LocalBuffer buffer, Posted &posted) noexcept
{
    return fi_recv(endpoint_.get(), buffer.data, buffer.length, buffer.descriptor, FI_ADDR_UNSPEC,
                   &posted);
}

std::optional<Address> Connection::local_address() const
{
    return name_of(endpoint_->fid, info_->addr_format);
}

} // namespace ofishim
