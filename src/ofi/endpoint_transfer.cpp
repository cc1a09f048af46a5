// Posting on an endpoint. Nothing here allocates.
#include "ofi/endpoint.hpp"

#include <rdma/fi_atomic.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>

#include <utility>

namespace ofishim {
namespace {

constexpr uint64_t when_visible = FI_COMPLETION | FI_DELIVERY_COMPLETE;

uint64_t provider_address(const RemotePlace &place)
{
    return place.address - place.key.bias;
}

} // namespace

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
    std::array<iovec, max_pieces> list{};
    std::array<void *, max_pieces> descriptors{};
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
    return traits_.tagged
               ? fi_trecv(endpoint_.get(), data, length, descriptor, FI_ADDR_UNSPEC, tag, 0,
                          &posted)
               : fi_recv(endpoint_.get(), data, length, descriptor, FI_ADDR_UNSPEC, &posted);
}

ssize_t Endpoint::write(RemotePlace place, LocalBuffer buffer, Posted &posted) noexcept
{
    if (rereads_.empty() || buffer.length == 0) return post_write(place, buffer, posted);
    return write_and_reread(place, buffer, posted);
}

ssize_t Endpoint::post_write(RemotePlace place, LocalBuffer buffer, Posted &posted) noexcept
{
    const iovec source{buffer.data, buffer.length};
    const fi_rma_iov target{provider_address(place), buffer.length, place.key.key};
    const fi_msg_rma message{&source, &buffer.descriptor, 1, place.peer, &target, 1, &posted, 0};
    return fi_writemsg(endpoint_.get(), &message, when_visible);
}

ssize_t Endpoint::read(RemotePlace place, LocalBuffer buffer, Posted &posted) noexcept
{
    return fi_read(endpoint_.get(), buffer.data, buffer.length, buffer.descriptor, place.peer,
                   provider_address(place), place.key.key, &posted);
}

ssize_t Endpoint::atomic(RemotePlace place, const AtomicRequest &request, Posted &posted) noexcept
{
    void *descriptor = request.descriptor;
    const fi_ioc operand{const_cast<void *>(request.operand), request.count};
    const fi_rma_ioc target{provider_address(place), request.count, place.key.key};
    const fi_msg_atomic message{&operand, &descriptor,      1,          place.peer, &target,
                                1,        request.datatype, request.op, &posted,    0};
    fi_ioc result{request.result, request.count};
    void *result_descriptor = descriptor;
    if (request.result == nullptr) {
        if (quirks_.delivery != Delivery::unsound) {
            return fi_atomicmsg(endpoint_.get(), &message, when_visible);
        }
        result.addr = sink_.data();
        result_descriptor = sink_registration_.descriptor();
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
    for (Reread &reread : rereads_) {
        if (reread.last_byte.peer == peer) reread.given_up = true;
    }
}

size_t Endpoint::max_atomic_count(fi_datatype datatype) const noexcept
{
    const auto index = static_cast<size_t>(datatype);
    return index < max_sums_.size() ? max_sums_[index] : 0;
}

bool Endpoint::may_sleep() noexcept
{
    sealer_.look();
    return due_rereads_ == nullptr && queue_->may_sleep();
}

// The read is posted once the write has completed, so that the pair takes one place in the queue.
ssize_t Endpoint::write_and_reread(RemotePlace place, LocalBuffer buffer, Posted &posted) noexcept
{
    Reread *reread = free_rereads_;
    if (reread == nullptr) return -FI_EAGAIN;
    reread->write = &posted;
    reread->given_up = false;
    reread->last_byte = {place.peer, place.address + buffer.length - 1, place.key};
    reread->finished = [](Posted &done, int error, size_t) {
        auto &written = static_cast<Reread &>(done);
        if (error != 0) return written.endpoint->finish_reread(written, error);
        written.next = std::exchange(written.endpoint->due_rereads_, &written);
    };
    const ssize_t code = post_write(place, buffer, *reread);
    if (code == 0) free_rereads_ = reread->next;
    return code;
}

void Endpoint::finish_reread(Reread &reread, int error)
{
    reread.next = std::exchange(free_rereads_, &reread);
    reread.write->finished(*reread.write, error, 0);
}

size_t Endpoint::poll_with_rereads()
{
    const size_t count = queue_->poll();
    // One unreachable peer must not hold up the reads to the others.
    for (Reread **link = &due_rereads_; *link != nullptr;) {
        Reread &reread = **link;
        reread.finished = [](Posted &done, int error, size_t) {
            auto &read_back = static_cast<Reread &>(done);
            read_back.endpoint->finish_reread(read_back, error);
        };
        const LocalBuffer sink{sink_.data(), 1, sink_registration_.descriptor()};
        const ssize_t code = reread.given_up ? -FI_ECANCELED : read(reread.last_byte, sink, reread);
        if (code == -FI_EAGAIN) {
            link = &reread.next;
            continue;
        }
        *link = reread.next;
        if (code == 0) continue;
        finish_reread(reread, static_cast<int>(-code));
        return count + 1;
    }
    return count;
}

} // namespace ofishim
