// The initiator's side of an endpoint: the rules of posting, and the way to a completion.
#include "fake/atomic.hpp"
#include "fake/endpoint.hpp"
#include "fake/hmem.hpp"
#include "fake/queue.hpp"
#include "fake/region.hpp"

#include <algorithm>
#include <cinttypes>

namespace fake {
namespace {

// Operations gather for this long, unless the caller polls, so that they can overtake each other.
constexpr auto gathering_time = std::chrono::microseconds(200);
constexpr char context_filler = '\xa5';

size_t total_length(const std::vector<Buffer> &buffers)
{
    size_t length = 0;
    for (const Buffer &buffer : buffers) length += buffer.length;
    return length;
}

std::string_view bytes_of(const Buffer &buffer)
{
    return {reinterpret_cast<const char *>(nic_view(buffer.data, buffer.length)), buffer.length};
}

size_t context_size(const Profile &profile)
{
    if ((profile.mode & FI_CONTEXT2) != 0) return sizeof(fi_context2);
    return (profile.mode & FI_CONTEXT) != 0 ? sizeof(fi_context) : 0;
}

// Peers may rightly change such memory at any time.
bool is_exposed(const Domain &domain, const Buffer &buffer)
{
    return std::ranges::any_of(domain.regions, [&](const auto &entry) {
        return (entry.second->access & FI_REMOTE_WRITE) != 0 &&
               entry.second->covers(buffer.data, buffer.length);
    });
}

void count(Kind kind)
{
    if (kind == Kind::send) ++counters().sends;
    if (kind == Kind::write) ++counters().writes;
    if (kind == Kind::read) ++counters().reads;
    if (is_atomic(kind)) ++counters().atomics;
}

} // namespace

uint64_t needed_caps(const Header &request)
{
    const uint64_t message = (request.flags & FI_TAGGED) != 0 ? FI_TAGGED : FI_MSG;
    switch (request.kind) {
    case Kind::send: return message | FI_SEND;
    case Kind::receive: return message | FI_RECV;
    case Kind::write: return FI_RMA | FI_WRITE;
    case Kind::read: return FI_RMA | FI_READ;
    case Kind::atomic: return FI_ATOMIC | FI_WRITE;
    default: return FI_ATOMIC | FI_READ;
    }
}

ssize_t Endpoint::post(Operation &&operation)
{
    check(operation);
    Packet &request = operation.request;
    const bool receives = request.kind == Kind::receive;
    if (request.kind == Kind::write && (request.flags & FI_INJECT) != 0 && !profile.injects_writes)
        return -FI_ENOSYS;
    size_t &in_flight = receives ? receives_in_flight_ : sends_in_flight_;
    if (in_flight == (receives ? info->rx_attr->size : info->tx_attr->size)) return -FI_EAGAIN;
    if (!receives) {
        if (const ssize_t error = route(operation); error != 0) return error;
        if (selective_sends_ && (request.flags & FI_COMPLETION) == 0) operation.silent = true;
    }
    for (const Buffer &source : operation.sources) request.payload.append(bytes_of(source));
    if ((request.flags & FI_INJECT) != 0) operation.sources.clear();
    operation.owner = this;
    count(request.kind);

    auto posted = std::make_unique<Operation>(std::move(operation));
    if (!posted->silent) claim_context(posted->context);
    ++in_flight;
    if (state_ == State::disconnected) {
        finish(std::move(posted), FI_ECANCELED);
    } else if (receives) {
        match(std::move(posted));
    } else if (posted->link == no_link && profile.dead_peer == DeadPeer::error) {
        finish(std::move(posted), FI_EHOSTUNREACH);
    } else {
        enqueue(std::move(posted));
    }
    return 0;
}

void Endpoint::check(Operation &operation) const
{
    Packet &request = operation.request;
    const bool receives = request.kind == Kind::receive;
    const bool is_message = receives || request.kind == Kind::send;
    require(is_enabled(), "an operation was posted before fi_enable");
    require(receives || profile.type != FI_EP_MSG || state_ >= State::connected,
            "a send was posted before FI_CONNECTED");
    const uint64_t needed =
        needed_caps(request) |
        (request.flags & (FI_FENCE | FI_MULTI_RECV | FI_REMOTE_CQ_DATA | FI_PEEK | FI_TRIGGER));
    require((needed & ~info->caps) == 0,
            "an operation needs the capabilities %#" PRIx64 ", which the endpoint was not given",
            needed & ~info->caps);
    require(profile.tag_bits == 64 || request.tag >> profile.tag_bits == 0,
            "the tag %#" PRIx64 " is wider than mem_tag_format", request.tag);

    request.length = total_length(operation.sinks.empty() ? operation.sources : operation.sinks);
    check_sizes(operation);
    if (!is_message) request.key = domain.wire_key(request.key);
    for (Buffer &source : operation.sources) {
        require((request.flags & FI_INJECT) == 0 || !is_device_memory(source.data),
                "a buffer on a device was injected");
        if ((request.flags & FI_INJECT) != 0 && source.descriptor == nullptr) continue;
        source.pin = domain.check_buffer(source.data, source.length, source.descriptor,
                                         is_message ? FI_SEND : FI_WRITE);
    }
    for (Buffer &sink : operation.sinks) {
        sink.pin = domain.check_buffer(sink.data, sink.length, sink.descriptor,
                                       is_message ? FI_RECV : FI_READ);
    }
}

void Endpoint::check_sizes(const Operation &operation) const
{
    const Packet &request = operation.request;
    const size_t length = request.length;
    const size_t pieces =
        operation.sinks.empty() ? operation.sources.size() : operation.sinks.size();
    require(pieces <= (request.kind == Kind::receive ? info->rx_attr->iov_limit
                                                     : info->tx_attr->iov_limit),
            "%zu pieces are more than iov_limit", pieces);
    require((request.flags & FI_INJECT) == 0 || length <= info->tx_attr->inject_size,
            "%zu bytes are more than inject_size", length);
    if (request.kind == Kind::receive) return;
    require(length <= (request.kind == Kind::send ? profile.max_message : profile.max_transfer),
            "%zu bytes are more than one transfer can carry", length);
    if (request.kind == Kind::send) return;
    require(length == operation.remote_length, "the local and remote lengths differ");
    if (!is_atomic(request.kind)) return;
    const size_t limit = atomic_limit(profile, request.kind, request.datatype, request.op);
    const size_t element = std::max<size_t>(element_size(request.datatype), 1);
    require(limit > 0, "the provider lacks this atomic operation");
    require(length <= limit * element, "an atomic has more than %zu elements", limit);
    require(request.address % element == 0 || !profile.hardware_atomics,
            "an atomic's target is not aligned");
}

void Endpoint::claim_context(void *context)
{
    const size_t size = context_size(profile);
    if (size == 0) return;
    require(context != nullptr, "an operation has no context under FI_CONTEXT or FI_CONTEXT2");
    require(contexts_.insert(context).second, "a context was posted again before its completion");
    std::memset(context, context_filler, size);
}

void Endpoint::return_context(void *context)
{
    if (contexts_.erase(context) == 0) return;
    const std::string_view bytes(static_cast<const char *>(context), context_size(profile));
    require(bytes.find_first_not_of(context_filler) == bytes.npos,
            "a context was changed while the provider owned it");
}

ssize_t Endpoint::route(Operation &operation)
{
    operation.link = connection_;
    if (profile.type == FI_EP_MSG) return 0;
    LinkId &link = links_[addresses_->label_at(operation.peer)];
    if (link == no_link) {
        link = port_.connect(addresses_->label_at(operation.peer));
        if (profile.dead_peer == DeadPeer::retry) {
            // The connection's own events would wake a sleeper to try again.
            port_.wake_within(gathering_time);
            if (link != no_link) send_queue_->bell.ring();
            return -FI_EAGAIN;
        }
    }
    operation.link = link;
    return 0;
}

// Puts the operation ahead of some of those that it need not follow.
void Endpoint::enqueue(OperationPtr operation)
{
    size_t earliest = outbox_.size();
    for (; earliest > 0; --earliest) {
        const Operation &earlier = *outbox_[earliest - 1];
        if (earlier.link == operation->link &&
            stays_behind(*info, earlier.request, operation->request))
            break;
    }
    const auto place = earliest + random_below(outbox_.size() - earliest + 1);
    outbox_.insert(outbox_.begin() + static_cast<ptrdiff_t>(place), std::move(operation));
    port_.wake_within(gathering_time);
}

void Endpoint::transmit()
{
    port_.cork();
    for (OperationPtr &operation : std::exchange(outbox_, {})) {
        Packet &request = operation->request;
        const bool is_send = request.kind == Kind::send;
        if (is_send && (request.length > profile.eager_size || profile.eager_size == 0))
            request.flags |= FI_MATCH_COMPLETE;
        constexpr uint64_t remote = FI_TRANSMIT_COMPLETE | FI_DELIVERY_COMPLETE | FI_MATCH_COMPLETE;
        const bool ends_here = is_send && (request.flags & remote) == 0;
        if (!ends_here) request.id = ++last_id_;
        port_.send(operation->link, request, request.payload);
        if (ends_here) {
            finish(std::move(operation), 0);
        } else {
            unanswered_[last_id_] = std::move(operation);
        }
    }
    port_.uncork();
}

ssize_t Endpoint::cancel(const void *context)
{
    const auto found = std::ranges::find_if(
        receives_, [&](const OperationPtr &receive) { return receive->context == context; });
    if (found == receives_.end()) return -FI_ENOENT;
    OperationPtr receive = std::move(*found);
    receives_.erase(found);
    finish(std::move(receive), FI_ECANCELED);
    return 0;
}

void Endpoint::finish(OperationPtr operation, int error)
{
    operation->error = error;
    if (operation->silent && error == 0) return retire(*operation);
    CompletionQueue *queue =
        operation->request.kind == Kind::receive ? receive_queue_ : send_queue_;
    queue->push(std::move(operation));
}

void Endpoint::fail_operations(LinkId link, int error)
{
    for (auto entry = unanswered_.begin(); entry != unanswered_.end();) {
        const auto current = entry++;
        if (current->second->link == link)
            finish(std::move(unanswered_.extract(current).mapped()), error);
    }
    for (OperationPtr &operation : outbox_) {
        if (operation->link == link) finish(std::move(operation), error);
    }
    std::erase(outbox_, nullptr);
}

void Endpoint::retire(Operation &operation)
{
    --(operation.request.kind == Kind::receive ? receives_in_flight_ : sends_in_flight_);
    if (!operation.silent) return_context(operation.context);

    std::string_view sent = operation.request.payload;
    for (const Buffer &source : operation.sources) {
        if (operation.silent) break; // Its caller was never going to be told when to reuse it.
        require(is_exposed(domain, source) || sent.starts_with(bytes_of(source)),
                "a buffer was changed before its operation completed");
        sent.remove_prefix(source.length);
    }
    std::string_view answer = operation.answer;
    for (const Buffer &sink : operation.sinks) {
        const size_t length = std::min(sink.length, answer.size());
        if (sink.pin) sink.pin->check(sink.data, length);
        answer.remove_prefix(
            answer.copy(reinterpret_cast<char *>(nic_view(sink.data, length)), length));
    }
}

} // namespace fake
