#include "ofi/endpoint.hpp"

#include "base/error.hpp"
#include "ofi/signals_blocked.hpp"

#include <rdma/fi_atomic.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_tagged.h>

#include <algorithm>
#include <cstring>
#include <netinet/in.h>

namespace ofishim {
namespace {

constexpr size_t scratch_bytes = 4096;

} // namespace

Endpoint::Endpoint(const Library &library, const fi_info &offer, uint64_t caps)
    : caps_(caps), scratch_(scratch_bytes)
{
    const CloseOnExecScope close_on_exec;
    domain_ = std::make_unique<Domain>(library, offer);
    const Delivery delivery = domain_->quirks().delivery;
    try {
        open();
        read_name();
        traits_ = probe_traits(*domain_, *endpoint_, caps);
        if (traits_.atomics) require_atomics();
        scratch_registration_ = register_memory(scratch_.data(), scratch_.size(), Access::local);
        test_registration();
        if (traits_.rma && delivery == Delivery::read_back) {
            read_back_ = std::make_unique<ReadBack>(
                *endpoint_, traits_.send_depth,
                LocalBuffer{scratch_.data(), scratch_.size(), scratch_registration_.descriptor()});
        }
    } catch (...) {
        shut_down();
        throw;
    }
}

void Endpoint::open()
{
    const SignalsBlocked blocked;
    Domain &domain = *domain_;
    Padded<fi_av_attr> table;
    table.value.type = info().domain_attr->av_type;
    const auto open_vector = [&](fid_av **vector) {
        return fi_av_open(&domain.handle(), &table.value, vector, nullptr);
    };
    domain.check_created(open_into(addresses_, open_vector), "open an address vector");

    queue_ = open_queue();
    if (domain.quirks().may_emulate_rma)
        errors_.emplace(domain.library(), domain.fabric(), Waiting::none);
    open_endpoint(endpoint_, domain.info(), *queue_);
}

std::unique_ptr<CompletionQueue> Endpoint::open_queue() const
{
    const Domain &domain = *domain_;
    const size_t depth = queue_depth(info().tx_attr->size) + queue_depth(info().rx_attr->size);
    return std::make_unique<CompletionQueue>(domain.library(), domain.fabric(), domain.handle(),
                                             domain.quirks().sizes_own_queue ? 0 : 2 * depth,
                                             domain.quirks().waiting,
                                             domain.quirks().domain_wakes_all);
}

void Endpoint::open_side(const std::function<void(int)> &listen)
{
    const CloseOnExecScope close_on_exec;
    const SignalsBlocked blocked;
    const InfoList offer = copy_info(domain_->library(), &info());
    // A port that was asked for is the first endpoint's. It has the same place in both families.
    if (const auto format = offer->addr_format;
        offer->src_addr != nullptr &&
        (format == FI_SOCKADDR || format == FI_SOCKADDR_IN || format == FI_SOCKADDR_IN6))
        static_cast<sockaddr_in *>(offer->src_addr)->sin_port = 0;
    std::unique_ptr<CompletionQueue> queue = open_queue();
    if (queue->wait_descriptor() < 0 && !needs_timer())
        fail(OFISHIM_ERR_PROVIDER, "cannot open a second completion queue to wait on");
    Owned<fid_ep> opened;
    open_endpoint(opened, *offer, *queue);
    listen(queue->wait_descriptor());
    side_queue_ = std::move(queue);
    side_ = std::move(opened);
}

void Endpoint::open_endpoint(Owned<fid_ep> &endpoint, fi_info &offer, CompletionQueue &queue)
{
    const Domain &domain = *domain_;
    const auto make = [&](fid_ep **made) {
        return fi_endpoint(&domain.handle(), &offer, made, nullptr);
    };
    domain.check_created(open_into(endpoint, make), "open an endpoint");
    domain.check_created(fi_ep_bind(endpoint.get(), &addresses_->fid, 0),
                         "bind the address vector");
    domain.check_created(fi_ep_bind(endpoint.get(), &queue.handle(), FI_TRANSMIT | FI_RECV),
                         "bind the completion queue");
    if (errors_) {
        domain.check_created(fi_ep_bind(endpoint.get(), &errors_->handle(), 0),
                             "bind the event queue");
    }
    const int code = fi_enable(endpoint.get());
    if (code != 0 && domain.quirks().crashes_closing_disabled) {
        // It is leaked. Its queue and domain then refuse to close, which is harmless.
        [[maybe_unused]] const fid_ep *leaked = endpoint.release();
    }
    if (code == -FI_EINVAL && domain.quirks().pins_rxm_buffers) {
        fail(OFISHIM_ERR_PROVIDER,
             "cannot enable the endpoint, probably because the device's completion queues are too "
             "short; set FI_UNIVERSE_SIZE to the number of ranks");
    }
    domain.check_created(code, "enable the endpoint");
}

void Endpoint::read_name()
{
    size_t length = 256;
    name_.resize(length);
    int code = fi_getname(&endpoint_->fid, name_.data(), &length);
    if (code == -FI_ETOOSMALL && length > name_.size()) {
        name_.resize(length);
        code = fi_getname(&endpoint_->fid, name_.data(), &length);
    }
    check(domain_->library(), code, "get the endpoint's address");
    name_.resize(length);
    if (!domain_->quirks().over_tcp) return;
    socket_marker_.watch(name_);
    idle_connections_.watch(name_, domain_->quirks());
}

void Endpoint::require_atomics() const
{
    const auto require = [&](fi_datatype datatype, fi_op op, bool fetches, const char *what) {
        if (max_atomic_count(datatype, op, fetches) != 0) return;
        const bool real = datatype == FI_FLOAT || datatype == FI_DOUBLE;
        fail(OFISHIM_ERR_UNSUPPORTED, "its atomics lack %s of %s", what,
             real ? "floating-point numbers" : "integers");
    };
    for (const fi_datatype datatype : {FI_INT32, FI_INT64}) {
        require(datatype, FI_SUM, true, "a fetching sum");
        require(datatype, FI_ATOMIC_WRITE, true, "a swap");
        require(datatype, FI_CSWAP, true, "a compare-and-swap");
    }
    for (const fi_datatype datatype : {FI_INT32, FI_INT64, FI_FLOAT, FI_DOUBLE})
        require(datatype, FI_SUM, false, "a sum");
}

// A provider that cannot register memory must fail now, while another can still be chosen.
void Endpoint::test_registration()
{
    if (!traits_.rma && !traits_.atomics) return;

    // A context needs this much of `ulimit -l` for its own buffers.
    const size_t bytes =
        domain_->quirks().pins_pages ? pinned_by_context(traits_.batch_size) : scratch_bytes;
    const auto trial = std::make_unique_for_overwrite<std::byte[]>(bytes);
    if (register_memory(trial.get(), bytes, Access::remote).key().length != 0) return;
    if (traits_.atomics) fail(OFISHIM_ERR_UNSUPPORTED, "its keys are too long for native atomics");
    traits_.rma = false;
}

void Endpoint::shut_down() noexcept
{
    if (may_be_busy_ && domain_->quirks().crashes_closing_busy) {
        // Nothing polls it again, so it touches no buffer.
        [[maybe_unused]] const fid_ep *leaked = endpoint_.release();
    }
    domain_->close_bound_regions();
    side_.reset();
    endpoint_.reset();
    if (read_back_) read_back_->stop();
    if (queue_) queue_->stop();
}

std::string Endpoint::error_text(int error) const
{
    return provider_error_text(domain_->library(), error);
}

bool Endpoint::means_stale_key(int error) const noexcept
{
    return error == FI_EACCES || error == FI_EKEYREJECTED || error == FI_ENOKEY ||
           error == FI_EINVAL || (error != 0 && error == domain_->quirks().stale_key_error);
}

fi_addr_t Endpoint::insert(std::span<const std::byte> name)
{
    // The provider is given no length, and reads as much as its own format holds.
    const bool text = info().addr_format == FI_ADDR_STR;
    if (name.empty() || (!text && name.size() != name_.size())) {
        fail(OFISHIM_ERR_ARGUMENT, "an address of %zu bytes is not one of %s on %s, which have %zu",
             name.size(), info().fabric_attr->prov_name, info().fabric_attr->name, name_.size());
    }
    if (std::ranges::equal(name, first_peer_name_)) return first_peer_;
    std::vector<std::byte> copy(name.size() + (text ? 256 : 0));
    std::ranges::copy(name, copy.begin());
    if (info().addr_format == FI_SOCKADDR_IN6 && copy.size() >= sizeof(sockaddr_in6)) {
        // A link-local address carries its owner's number for the link, and needs ours.
        constexpr size_t scope = offsetof(sockaddr_in6, sin6_scope_id);
        std::memcpy(&copy[scope], &name_[scope], sizeof(uint32_t));
    }
    if (domain_->quirks().over_tcp) socket_marker_.watch(name);
    fi_addr_t address = FI_ADDR_NOTAVAIL;
    const int count = fi_av_insert(addresses_.get(), copy.data(), 1, &address, 0, nullptr);
    check(domain_->library(), count == 0 ? -FI_EADDRNOTAVAIL : count, "add a peer's address");
    if (first_peer_name_.empty()) {
        first_peer_name_.assign(name.begin(), name.end());
        first_peer_ = address;
    }
    return address;
}

void Endpoint::remove(fi_addr_t peer, std::span<const std::byte> name) noexcept
{
    socket_marker_.unwatch(name);
    if (peer == first_peer_) first_peer_name_.clear();
    fi_av_remove(addresses_.get(), &peer, 1, 0);
}

Registration Endpoint::register_memory(void *base, size_t length, Access access,
                                       const DeviceRange *device)
{
    if (access == Access::remote && !traits_.rma && !traits_.atomics) access = Access::local;
    return domain_->register_memory(base, length, access, *endpoint_, device);
}

ssize_t Endpoint::inject(fi_addr_t peer, uint64_t tag, const void *data, size_t length) noexcept
{
    return traits_.tagged ? fi_tinject(endpoint_.get(), data, length, peer, tag)
                          : fi_inject(endpoint_.get(), data, length, peer);
}

ssize_t Endpoint::send(fi_addr_t peer, uint64_t tag, std::span<const LocalBuffer> pieces,
                       Posted &posted) noexcept
{
    fid_ep *endpoint = endpoint_.get();
    const size_t count = pieces.size();
    if (count == 1) {
        const auto &[data, length, descriptor] = pieces.front();
        return traits_.tagged ? fi_tsend(endpoint, data, length, descriptor, peer, tag, &posted)
                              : fi_send(endpoint, data, length, descriptor, peer, &posted);
    }
    if (count > traits_.iov_limit) return -FI_EINVAL;
    std::array<iovec, Traits::max_iov_limit> list{};
    std::array<void *, Traits::max_iov_limit> descriptors{};
    for (size_t at = 0; at < count; ++at) {
        list[at] = {pieces[at].data, pieces[at].length};
        descriptors[at] = pieces[at].descriptor;
    }
    return traits_.tagged
               ? fi_tsendv(endpoint, list.data(), descriptors.data(), count, peer, tag, &posted)
               : fi_sendv(endpoint, list.data(), descriptors.data(), count, peer, &posted);
}

ssize_t Endpoint::receive(uint64_t tag, LocalBuffer buffer, Posted &posted) noexcept
{
    const auto &[data, length, descriptor] = buffer;
    if (tag != 0 && unexpected_) unexpected_->make_way_for(tag);
    return traits_.tagged
               ? fi_trecv(endpoint_.get(), data, length, descriptor, FI_ADDR_UNSPEC, tag, 0,
                          &posted)
               : fi_recv(endpoint_.get(), data, length, descriptor, FI_ADDR_UNSPEC, &posted);
}

bool Endpoint::discard_unexpected()
{
    if (!domain_->quirks().hoards_messages) return false;
    if (!unexpected_)
        unexpected_ = std::make_unique<UnexpectedMessages>(*endpoint_, caps_, traits_.batch_size);
    return true;
}

ssize_t Endpoint::write(RemotePlace place, LocalBuffer buffer, Posted &posted,
                        uint64_t flags) noexcept
{
    if (read_back_ && buffer.length != 0) return read_back_->write(place, buffer, flags, posted);
    return post_write(*endpoint_, place, buffer, flags, posted);
}

ssize_t Endpoint::read_by_side(RemotePlace place, LocalBuffer buffer, Posted &posted) noexcept
{
    return post_read(*side_, place, buffer, posted);
}

ssize_t Endpoint::inject_write_by_side(RemotePlace place, const void *data, size_t length) noexcept
{
    return fi_inject_write(side_.get(), data, length, place.peer, place.provider_address(),
                           place.key.key);
}

ssize_t Endpoint::read(RemotePlace place, LocalBuffer buffer, Posted &posted) noexcept
{
    return post_read(*endpoint_, place, buffer, posted);
}

ssize_t Endpoint::atomic(RemotePlace place, const AtomicRequest &request, Posted &posted) noexcept
{
    void *descriptor = request.descriptor;
    const fi_ioc operand{const_cast<void *>(request.operand), request.count};
    const fi_rma_ioc target{place.provider_address(), request.count, place.key.key};
    const fi_msg_atomic message{&operand, &descriptor,      1,          place.peer, &target,
                                1,        request.datatype, request.op, &posted,    0};
    fi_ioc result{request.result, request.count};
    void *result_descriptor = descriptor;
    if (request.result == nullptr) {
        if (domain_->quirks().delivery != Delivery::unconfirmed) {
            return fi_atomicmsg(endpoint_.get(), &message, FI_COMPLETION | FI_DELIVERY_COMPLETE);
        }
        result.addr = scratch_.data();
        result_descriptor = scratch_registration_.descriptor();
    }
    if (request.op != FI_CSWAP) {
        return fi_fetch_atomicmsg(endpoint_.get(), &message, &result, &result_descriptor, 1,
                                  FI_COMPLETION);
    }
    const fi_ioc compare{const_cast<void *>(request.compare), request.count};
    return fi_compare_atomicmsg(endpoint_.get(), &message, &compare, &descriptor, 1, &result,
                                &result_descriptor, 1, FI_COMPLETION);
}

void Endpoint::cancel(Posted &posted) noexcept
{
    if (endpoint_) (void)fi_cancel(&endpoint_->fid, &posted);
}

void Endpoint::give_up_on(fi_addr_t peer) noexcept
{
    if (read_back_) read_back_->cancel_writes_to(peer);
}

// Through the fi_atomicvalid family, since opx has no fi_query_atomic.
size_t Endpoint::max_atomic_count(fi_datatype datatype, fi_op op, bool fetches) const noexcept
{
    const bool into_scratch = !fetches && domain_->quirks().delivery == Delivery::unconfirmed;
    const auto valid = op == FI_CSWAP            ? fi_compare_atomicvalid
                       : fetches || into_scratch ? fi_fetch_atomicvalid
                                                 : fi_atomicvalid;
    size_t count = 0;
    if (valid(endpoint_.get(), datatype, op, &count) != 0) return 0;
    const size_t room = std::min(traits_.max_transfer, into_scratch ? scratch_bytes : SIZE_MAX);
    return std::min(count, std::max<size_t>(room / sizeof(int64_t), 1));
}

int Endpoint::take_unattributed_error() noexcept
try {
    int error = 0;
    if (!errors_) return error;
    EventQueue::Buffer buffer;
    while (const auto event = errors_->read(buffer)) error = event->error;
    return error;
} catch (const std::exception &) {
    return FI_EOTHER;
}

bool Endpoint::may_sleep() noexcept
{
    socket_marker_.scan();
    idle_connections_.note_poll();
    return !(read_back_ && read_back_->has_reads_to_post()) && queue_->may_sleep() &&
           (!side_ || side_queue_->may_sleep());
}

} // namespace ofishim
