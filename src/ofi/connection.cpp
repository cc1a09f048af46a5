// Listening, connecting and moving bytes.
#include "ofi/connection.hpp"

#include "ofi/inheritance.hpp"

#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>

#include <algorithm>

namespace ofishim {
namespace {

std::optional<Address> name_of(fid &endpoint, uint32_t format)
{
    Address address{format, 0, std::vector<std::byte>(128), {}};
    size_t length = address.name.size();
    if (fi_getname(&endpoint, address.name.data(), &length) != 0 || length == 0)
        return std::nullopt;
    address.name.resize(length);
    return address;
}

void seal_socket_to_peer(const fi_info &info) noexcept
try {
    if (info.dest_addr == nullptr) return;
    ConnectionSealer sealer;
    sealer.watch({static_cast<const std::byte *>(info.dest_addr), info.dest_addrlen});
    sealer.look();
} catch (const std::bad_alloc &) {
    return; // The connection still works.
}

} // namespace

Invitation::Invitation(fid_pep &listener, InfoList info)
    : listener_(&listener), info_(std::move(info))
{
    seal_socket_to_peer(*info_);
}

Invitation::~Invitation()
{
    if (info_) (void)fi_reject(listener_, info_->handle, nullptr, 0);
}

std::optional<Address> Invitation::peer() const
{
    const auto *name = static_cast<const std::byte *>(info_->dest_addr);
    if (name == nullptr || info_->dest_addrlen == 0) return std::nullopt;
    return Address{info_->addr_format, 0, {name, name + info_->dest_addrlen}, {}};
}

PassiveEndpoint::PassiveEndpoint(ConnectionDomain &domain, const Address *address,
                                 Observer &observer)
    : domain_(domain), observer_(observer), info_(domain.info_for(address, nullptr))
{
    const SealNewDescriptors sealing;
    events_ = domain.open_event_queue();
    const std::string action =
        "listen at " + (address != nullptr ? to_text(*address) : "a free port");
    const auto must = [&](int code) { check(domain.library_, code, action.c_str()); };
    must(open_into(endpoint_, [&](fid_pep **endpoint) {
        return fi_passive_ep(domain.fabric_.get(), info_.get(), endpoint, nullptr);
    }));
    must(fi_pep_bind(endpoint_.get(), &events_.queue->fid, 0));
    must(fi_listen(endpoint_.get()));
    std::optional<Address> name = name_of(endpoint_->fid, info_->addr_format);
    if (!name) fail_provider(domain.library_, FI_EADDRNOTAVAIL, action.c_str());
    address_ = std::move(*name);
    domain.listeners_.push_back(this);
}

PassiveEndpoint::~PassiveEndpoint()
{
    std::erase(domain_.listeners_, this);
    domain_.unwatch(events_.descriptor);
}

// tcp accepts a socket in one pass and reads its request in the next. It would leave a socket that
// is between the two open for good.
void PassiveEndpoint::take_requests()
{
    constexpr int most_passes = 4096;
    for (int pass = 0; pass < most_passes; ++pass) {
        domain_.drain(events_, this);
        if (domain_.may_sleep(events_) && !is_readable(events_.descriptor)) return;
    }
}

Connection::Connection(ConnectionDomain &domain, const Address &peer, Observer &observer)
    : domain_(domain), observer_(observer), info_(domain.info_for(nullptr, &peer))
{
    open(*info_);
}

Connection::Connection(ConnectionDomain &domain, Invitation invitation, Observer &observer)
    : domain_(domain), observer_(observer), invitation_(std::move(invitation))
{
    open(*invitation_->info_);
}

void Connection::open(fi_info &info)
{
    const auto must = [&](int code) { check(domain_.library_, code, "open a connected endpoint"); };
    must(open_into(endpoint_, [&](fid_ep **endpoint) {
        return fi_endpoint(domain_.domain_.get(), &info, endpoint, nullptr);
    }));
    must(fi_ep_bind(endpoint_.get(), &domain_.events_.queue->fid, 0));
    must(fi_ep_bind(endpoint_.get(), &domain_.completions_->handle(), FI_TRANSMIT | FI_RECV));
    must(fi_enable(endpoint_.get()));
    domain_.connections_.emplace(&endpoint_->fid, this);
}

Connection::~Connection()
{
    domain_.connections_.erase(&endpoint_->fid);
    invitation_.reset();
    domain_.empty_queues(); // Closing may discard what has already arrived,
    if (connected_) (void)fi_shutdown(endpoint_.get(), 0);
    endpoint_.reset();
    domain_.empty_queues(); // or leave entries that name this endpoint and what it had posted.
}

ssize_t Connection::start(std::span<const std::byte> greeting) noexcept
{
    if (!invitation_) {
        const int code =
            fi_connect(endpoint_.get(), info_->dest_addr, greeting.data(), greeting.size());
        seal_socket_to_peer(*info_);
        return code;
    }
    const int code = fi_accept(endpoint_.get(), greeting.data(), greeting.size());
    if (code == 0) info_ = std::move(invitation_->info_);
    invitation_.reset();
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
