#include "ofi/passive_endpoint.hpp"

#include "ofi/close_on_exec.hpp"

#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>

namespace ofishim {

ConnectionRequest::ConnectionRequest(fid_pep &listener, InfoList info)
    : listener_(&listener), info_(std::move(info))
{
    mark_socket_to_peer(*info_);
}

ConnectionRequest::~ConnectionRequest()
{
    if (info_) (void)fi_reject(listener_, info_->handle, nullptr, 0);
}

std::optional<Address> ConnectionRequest::peer() const
{
    const auto *name = static_cast<const std::byte *>(info_->dest_addr);
    if (name == nullptr || info_->dest_addrlen == 0) return std::nullopt;
    return Address{info_->addr_format, 0, {name, name + info_->dest_addrlen}, {}};
}

PassiveEndpoint::PassiveEndpoint(ConnectionDomain &domain, const Address *address,
                                 Observer &observer)
    : domain_(domain), observer_(observer), info_(domain.info_for(address, nullptr))
{
    const CloseOnExecScope close_on_exec;
    events_ =
        std::make_unique<EventQueue>(domain.library_, *domain.fabric_, domain.quirks_.waiting);
    domain.watch(events_->wait_descriptor());
    const std::string action =
        "listen at " + (address != nullptr ? to_text(*address) : "a free port");
    const auto must = [&](int code) { check(domain.library_, code, action.c_str()); };
    must(open_into(endpoint_, [&](fid_pep **endpoint) {
        return fi_passive_ep(domain.fabric_.get(), info_.get(), endpoint, nullptr);
    }));
    must(fi_pep_bind(endpoint_.get(), &events_->handle(), 0));
    must(fi_listen(endpoint_.get()));
    std::optional<Address> name = name_of(endpoint_->fid, info_->addr_format);
    if (!name) fail_provider(domain.library_, FI_EADDRNOTAVAIL, action.c_str());
    address_ = std::move(*name);
    domain.listeners_.reserve(domain.listeners_.size() + 1); // So that nothing fails afterwards.
    if (domain.quirks_.over_tcp) domain.idle_connections_.watch(address_.name, domain.quirks_);
    domain.listeners_.push_back(this);
}

PassiveEndpoint::~PassiveEndpoint()
{
    std::erase(domain_.listeners_, this);
    domain_.idle_connections_.unwatch(address_.name);
    domain_.unwatch(events_->wait_descriptor());
}

// tcp accepts a socket in one pass and reads its request in the next. It would leave a socket that
// is between the two open for good.
void PassiveEndpoint::take_requests()
{
    constexpr int max_passes = 4096;
    for (int pass = 0; pass < max_passes; ++pass) {
        dispatch_events();
        if (events_->may_sleep() && !is_readable(events_->wait_descriptor())) return;
    }
}

size_t PassiveEndpoint::dispatch_events()
{
    EventQueue::Buffer buffer;
    size_t count = 0;
    domain_.idle_connections_.note_poll();
    for (; auto event = events_->read(buffer); ++count) {
        if (event->kind != FI_CONNREQ) continue;
        observer_.requested({*endpoint_, std::move(event->request)}, event->private_data);
    }
    return count;
}

} // namespace ofishim
