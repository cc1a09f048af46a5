// Moving a long message once it has been matched.
#include "tagged/messenger.hpp"

#include <rdma/fi_errno.h>

namespace ofishim::tagged {
namespace {

constexpr size_t most_direct_pieces = 8;

// The send's next bytes, up to `limit`, from one piece.
LocalBuffer take_bytes(Request &send, size_t limit) noexcept
{
    const LocalBuffer &piece = send.pieces[send.piece];
    const LocalBuffer taken{static_cast<std::byte *>(piece.data) + send.moved,
                            std::min(limit, piece.length - send.moved), piece.descriptor};
    send.moved += taken.length;
    if (send.moved == piece.length) {
        ++send.piece;
        send.moved = 0;
    }
    return taken;
}

} // namespace

void Messenger::add_offer(ProgressLock &turn, Correspondent &to, Message &batch, Gather message,
                          Request &send)
{
    send.direct = message.pieces.size() <=
                  std::min(most_direct_pieces, transport_.endpoint().traits().iov_limit);
    for (const iovec &piece : message.pieces) {
        if (piece.iov_len == 0) continue;
        const LocalBuffer bytes{piece.iov_base, piece.iov_len, nullptr};
        send.direct = send.direct && expose(send, bytes, Access::source);
        if (!send.direct) send.pieces.push_back(bytes);
    }
    send.ungranted = message.length;
    send.phase = Phase::offered;
    watch(send, &to.link);

    batch.add(
        Offer{record_of<Offer>(0, send.direct), send.envelope.tag, message.length, send.name});
    to.spent += cost(0);
    ++to.long_messages;
    send_unless_streaming(turn, to);
}

// Adds `bytes` to the request's pieces, in reach of the provider; false if they cannot be.
bool Messenger::expose(Request &request, LocalBuffer bytes, Access access) noexcept
{
    Endpoint &endpoint = transport_.endpoint();
    try {
        if (endpoint.traits().registers_local) {
            request.registrations.push_back(
                endpoint.register_memory(bytes.data, bytes.length, access));
            bytes.descriptor = request.registrations.back().descriptor();
        }
        request.pieces.push_back(bytes);
        return true;
    } catch (const std::exception &error) {
        transport_.options().log(OFISHIM_LOG_DEBUG, "copying a long message: %s", error.what());
        return false;
    }
}

bool Messenger::take_grant(Peer &from, const Grant &grant) noexcept
{
    Request *send = stock_.find(grant.send, from, Phase::offered);
    if (send == nullptr || grant.length > send->ungranted) return false;
    if (grant.private_tag != wire::tag && (!send->direct || grant.length == 0)) return false;
    send->ungranted -= grant.length;
    send->stretch = grant.length;
    send->last_stretch = grant.record.detail != 0;
    send->private_tag = grant.private_tag;
    send->counterpart = grant.receive;
    send->phase = Phase::granted;
    // The grant can overtake the end of the stretch before it.
    if (!send->with_provider) enlist(*send);
    return true;
}

bool Messenger::take_stretch(Peer &from, uint64_t name, wire::Bytes bytes) noexcept
{
    Request *receive = stock_.find(name, from, Phase::receiving);
    if (receive == nullptr || receive->with_provider || bytes.size() > receive->stretch)
        return false;
    std::ranges::copy(bytes, receive->buffer.data() + receive->moved);
    stretch_received(*receive, bytes.size());
    return true;
}

void Messenger::stretch_received(Request &receive, size_t length) noexcept
{
    receive.moved += length;
    receive.stretch -= length;
    if (receive.stretch != 0) return;
    if (receive.last_stretch) return complete_long(receive);
    receive.phase = Phase::granting;
    enlist(receive);
}

void Messenger::on_finished(Posted &posted, int error, size_t length)
{
    auto &request = static_cast<Request &>(posted);
    Messenger &messenger = request.owner;
    request.with_provider = false;
    if (request.link == nullptr) { // Its peer failed meanwhile.
        request.registrations.clear();
        return messenger.retire(request);
    }
    Peer &link = *request.link;
    const bool receiving = request.phase == Phase::receiving;
    if (receiving) ++messenger.direct_receives_left_;
    if (error == 0 && receiving && length != request.stretch) error = FI_ETRUNC;
    if (error != 0) return messenger.transport_.fail_link_by_provider(link, error);

    link.heard = true;
    if (receiving) return messenger.stretch_received(request, length);

    Correspondent &peer = messenger.known(link);
    if (peer.long_messages > 1) {
        peer.just_sent = true;
        messenger.schedule(peer);
    }
    if (request.phase == Phase::sending) {
        messenger.complete_long(request);
    } else if (request.phase == Phase::granted) {
        messenger.enlist(request);
    }
}

void Messenger::complete_long(Request &request) noexcept
{
    --known(*request.link).long_messages;
    complete(request, request.status);
}

void Messenger::enlist(Request &request) noexcept
{
    Correspondent &peer = known(*request.link);
    peer.chores.push(request);
    schedule(peer);
}

void Messenger::schedule(Correspondent &peer) noexcept
{
    if (!std::exchange(peer.busy, true)) busy_.push_back(&peer);
    transport_.request_advance();
}

bool Messenger::advance() noexcept
{
    std::erase_if(busy_, [&](Correspondent *peer) { return !(peer->busy = !do_chores(*peer)); });
    return !busy_.empty();
}

// False if they must be tried again at the next poll. Any step may fail the link, which completes
// its requests.
bool Messenger::do_chores(Correspondent &peer) noexcept
{
    Peer &link = peer.link;
    if (owes_credit(peer)) {
        Message *batch = transport_.try_batch(link, {sizeof(Credit)});
        if (batch == nullptr) return link.failed();
        batch->add(Credit{record_of<Credit>(), peer.matched});
        peer.reported = peer.matched;
    }
    // The caller gets a turn between two groups of sends. What it offers then is granted while the
    // second is sent, so a stream never waits for a grant.
    if (std::exchange(peer.just_sent, false)) return false;
    while (Request *request = peer.chores.front()) {
        const bool finished = request->phase == Phase::granting   ? grant(*request)
                              : request->private_tag != wire::tag ? send_direct(*request)
                                                                  : send_in_records(*request);
        if (!finished) break;
        peer.chores.pop();
        if (request->last_stretch && request->stretch == 0 && !request->with_provider) {
            complete_long(*request);
        }
    }
    transport_.send(link);
    return peer.chores.front() == nullptr;
}

// These three return false if they must be tried again, or the link has failed.

bool Messenger::grant(Request &receive) noexcept
{
    Message *batch = transport_.try_batch(*receive.link, {sizeof(Grant)});
    if (batch == nullptr) return false;
    const size_t left = receive.buffer.size() - receive.moved;
    receive.stretch = std::min(left, longest_stretch_);
    receive.last_stretch = receive.stretch == left;
    receive.phase = Phase::receiving;

    // Records never run out for good, so they serve whenever the provider has no room.
    uint64_t private_tag = wire::tag;
    if (receive.direct && direct_receives_left_ != 0) {
        Endpoint &endpoint = transport_.endpoint();
        const uint64_t tag =
            (next_private_tag_++ << 1 | 1) & UINT64_MAX >> (64 - endpoint.traits().tag_bits);
        const LocalBuffer place{receive.buffer.data() + receive.moved, receive.stretch,
                                receive.pieces.front().descriptor};
        if (endpoint.receive(tag, place, receive) == 0) {
            private_tag = tag;
            receive.with_provider = true;
            --direct_receives_left_;
        }
    }
    batch->add(Grant{record_of<Grant>(0, receive.last_stretch), receive.counterpart, receive.name,
                     receive.stretch, private_tag});
    return true;
}

bool Messenger::send_direct(Request &send) noexcept
{
    Peer &link = *send.link;
    const auto start = std::pair(send.piece, send.moved);
    std::array<LocalBuffer, most_direct_pieces> pieces{};
    size_t count = 0;
    for (size_t left = send.stretch; left != 0; left -= pieces[count++].length) {
        pieces[count] = take_bytes(send, left);
    }
    const ssize_t result = transport_.endpoint().send(link.destination, send.private_tag,
                                                      std::span(pieces).first(count), send);
    if (result != 0) {
        std::tie(send.piece, send.moved) = start;
        if (result != -FI_EAGAIN) transport_.fail_link_by_provider(link, static_cast<int>(-result));
        return false;
    }
    send.with_provider = true;
    send.phase = send.last_stretch ? Phase::sending : Phase::offered;
    return true;
}

bool Messenger::send_in_records(Request &send) noexcept
{
    const size_t most = transport_.batch_room().records - sizeof(Stretch);
    while (send.stretch != 0) {
        size_t left = std::min(send.stretch, most);
        Message *batch = transport_.try_batch(*send.link, {sizeof(Stretch) + left});
        if (batch == nullptr) return false;
        std::byte *place = batch->add(Stretch{record_of<Stretch>(left), send.counterpart});
        send.stretch -= left;
        while (left != 0) {
            const LocalBuffer bytes = take_bytes(send, left);
            place = std::copy_n(static_cast<const std::byte *>(bytes.data), bytes.length, place);
            left -= bytes.length;
        }
    }
    send.phase = Phase::offered;
    return true;
}

} // namespace ofishim::tagged
