#include "ofi/connection_domain.hpp"

#include "ofi/close_on_exec.hpp"
#include "ofi/connection.hpp"

#include <rdma/fi_errno.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <sys/epoll.h>

namespace ofishim {
namespace {

// Software queues grow when they overflow; a NIC's do not.
constexpr size_t software_completions = 1024;
constexpr size_t most_hardware_completions = 65536;

InfoList find_offer(const Library &library, const fi_info &like, std::string_view provider)
{
    const InfoList hints = copy_info(library, nullptr);
    hints->caps = FI_MSG;
    hints->mode = FI_CONTEXT | FI_CONTEXT2 | FI_ASYNC_IOV | FI_RX_CQ_DATA;
    hints->addr_format = like.addr_format;
    hints->ep_attr->type = FI_EP_MSG;
    hints->tx_attr->msg_order = hints->rx_attr->msg_order = FI_ORDER_SAS;
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
    hints->domain_attr->resource_mgmt = FI_RM_ENABLED; // A send waits for a posted receive.
    hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
    set_name(hints->fabric_attr->prov_name, std::string(provider));
    const InfoList offers = query_info(library, hints.get());
    for (const fi_info *offer = offers.get(); offer != nullptr; offer = offer->next) {
        if (provider_of(*offer) == provider &&
            name_or_empty(offer->domain_attr->name) == name_or_empty(like.domain_attr->name) &&
            name_or_empty(offer->fabric_attr->name) == name_or_empty(like.fabric_attr->name)) {
            return copy_info(library, offer);
        }
    }
    return {};
}

InfoList best_offer(const Library &library, const fi_info &like)
{
    const std::string_view core = core_of(provider_of(like));
    // Where both exist, prefer the original: tcp's fork has a use-after-free when a listener
    // closes.
    const std::string_view original = core_quirks(core).fork_of;
    InfoList offer = original.empty() ? InfoList() : find_offer(library, like, original);
    return offer ? std::move(offer) : find_offer(library, like, core);
}

InfoList choose_offer(const Library &library, const fi_info &like)
{
    InfoList offer = best_offer(library, like);
    if (!offer) {
        fail(OFISHIM_ERR_UNSUPPORTED, "%s has no connected endpoints on %s",
             like.fabric_attr->prov_name, like.domain_attr->name);
    }
    return offer;
}

// libfabric frees an fi_info's addresses.
void set_address(void *&member, size_t &length, std::span<const std::byte> name)
{
    void *copy = name.empty() ? nullptr : std::malloc(name.size());
    if (copy == nullptr && !name.empty()) throw std::bad_alloc();
    std::ranges::copy(name, static_cast<std::byte *>(copy));
    std::free(std::exchange(member, copy));
    length = name.size();
}

} // namespace

bool offers_connections(const Library &library, const fi_info &like)
{
    return best_offer(library, like) != nullptr;
}

ConnectionDomain::Reservation::Reservation(ConnectionDomain &domain, size_t entries)
    : domain_(domain), entries_(entries)
{
    if (!domain.quirks_.software && domain.reserved_entries_ + entries > domain.queue_entries_) {
        fail(OFISHIM_ERR_MEMORY,
             "a context's channels on %s can have %zu buffers in all: close some, or lower `depth`",
             domain.info_->fabric_attr->prov_name, domain.queue_entries_);
    }
    domain.reserved_entries_ += entries;
}

ConnectionDomain::ConnectionDomain(const Library &library, const fi_info &like, bool pin_interface)
    : library_(library), epoll_(epoll_create1(EPOLL_CLOEXEC), "create an epoll set"),
      info_(choose_offer(library, like)), quirks_(quirks_of(*info_, library.version)),
      pin_interface_(pin_interface || !quirks_.software)
{
    limits_.iov_limit = std::clamp<size_t>(info_->tx_attr->iov_limit, 1, Connection::max_pieces);
    if ((info_->mode & FI_ASYNC_IOV) != 0) limits_.iov_limit = 1;
    limits_.max_message = info_->ep_attr->max_msg_size;
    limits_.depth = std::min(info_->tx_attr->size, info_->rx_attr->size);
    limits_.registers_local = (info_->domain_attr->mr_mode & FI_MR_LOCAL) != 0;

    const CloseOnExecScope close_on_exec;
    const auto open_fabric = [&](fid_fabric **fabric) {
        return library.calls->fabric(info_->fabric_attr, fabric, nullptr);
    };
    check(library, open_into(fabric_, open_fabric), "open the channels' fabric");
    events_ = std::make_unique<EventQueue>(library, *fabric_, quirks_.waiting);
    watch(events_->wait_descriptor());
    const auto open_domain = [&](fid_domain **domain) {
        return fi_domain(fabric_.get(), info_.get(), domain, nullptr);
    };
    check(library, open_into(domain_, open_domain), "open the channels' domain");
    open_completion_queue();
    if (completions_->wait_descriptor() < 0) {
        fail(OFISHIM_ERR_UNSUPPORTED, "%s has no descriptor to wait on",
             info_->fabric_attr->prov_name);
    }
}

// libfabric does not tell how deep a device's queue may be, so we ask for less until it fits.
void ConnectionDomain::open_completion_queue()
{
    const Waiting waiting =
        quirks_.waiting == Waiting::wait_set ? Waiting::wait_set : Waiting::trywait;
    queue_entries_ = quirks_.software ? software_completions : most_hardware_completions;
    for (;; queue_entries_ = (queue_entries_ - 1) / 2) {
        try {
            completions_.emplace(library_, *fabric_, *domain_, queue_entries_, waiting);
            return;
        } catch (const Error &) {
            if (queue_entries_ <= software_completions) throw;
        }
    }
}

int ConnectionDomain::joint_descriptor()
{
    if (!joined_) watch(completions_->wait_descriptor());
    joined_ = true;
    return epoll_.get();
}

void ConnectionDomain::watch(int descriptor)
{
    epoll_event event{EPOLLIN, {}};
    if (epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, descriptor, &event) != 0) {
        fail_system("add to the channels' epoll set");
    }
}

// Closing a descriptor is not enough while a forked child has a copy.
void ConnectionDomain::unwatch(int descriptor) noexcept
{
    epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, descriptor, nullptr);
}

InfoList ConnectionDomain::info_for(const Address *local, const Address *peer) const
{
    InfoList info = copy_info(library_, info_.get());
    const Address *given = local != nullptr ? local : peer;
    if (given == nullptr) return info;
    // InfiniBand without IP has addresses of its own.
    const bool native =
        given->format == info->addr_format && given->name.size() == info->src_addrlen;
    if (!is_ip(*given) && !native) {
        fail(OFISHIM_ERR_ARGUMENT, "%s is not an IP address and port", to_text(*given).c_str());
    }
    if (given->token != 0) {
        fail(OFISHIM_ERR_ARGUMENT, "%s is a context's address; channels use a listener's",
             to_text(*given).c_str());
    }
    if (local != nullptr) {
        set_address(info->src_addr, info->src_addrlen, local->name);
    } else {
        if (!pin_interface_ || peer->format != info->addr_format) {
            set_address(info->src_addr, info->src_addrlen, {});
        }
        set_address(info->dest_addr, info->dest_addrlen, peer->name);
    }
    info->addr_format = given->format;
    return info;
}

std::string ConnectionDomain::error_text(int error) const
{
    return provider_error_text(library_, error);
}

Owned<fid_mr> ConnectionDomain::register_memory(const void *base, size_t length, uint64_t access)
{
    Owned<fid_mr> region;
    if (!limits_.registers_local) return region;
    const int code = open_into(region, [&](fid_mr **made) {
        return fi_mr_reg(domain_.get(), base, length, access, 0, next_key_++, 0, made, nullptr);
    });
    if (code != 0)
        fail_provider(library_, code, "register a channel's memory", "; see `ulimit -l`");
    return region;
}

size_t ConnectionDomain::poll_connections()
{
    size_t count = dispatch_events();
    for (PassiveEndpoint *listener : listeners_) count += listener->dispatch_events();
    return count;
}

void ConnectionDomain::empty_queues() noexcept
{
    try {
        while (poll_transfers() != 0) {
        }
        dispatch_events();
    } catch (const std::exception &) {
        completions_->stop();
    }
}

size_t ConnectionDomain::dispatch_events()
{
    EventQueue::Buffer buffer;
    size_t count = 0;
    for (; const auto event = events_->read(buffer); ++count) {
        const auto found = connections_.find(event->endpoint);
        if (found == connections_.end()) continue;
        Connection &connection = *found->second;
        if (event->kind == FI_CONNECTED) {
            connection.connected_ = true;
            connection.observer_.connected(event->private_data);
        } else if (event->kind == FI_SHUTDOWN || event->kind == ConnectionEvent::failed) {
            connection.observer_.disconnected(event->error);
        }
    }
    return count;
}

bool ConnectionDomain::may_sleep() noexcept
{
    // Completions last: looking at an event queue can drive transfers too.
    return events_->may_sleep() &&
           std::ranges::all_of(
               listeners_,
               [&](const PassiveEndpoint *each) { return each->events_->may_sleep(); }) &&
           completions_->may_sleep();
}

} // namespace ofishim
