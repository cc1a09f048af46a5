#include "tagged/rendezvous.hpp"

#include "base/random.hpp"
#include "kernels/kernels.hpp"

#include <rdma/fi_errno.h>

namespace ofishim::tagged {
namespace {

// Each chunk shows that the peer lives, and lets other traffic in.
constexpr size_t chunk_limit = size_t{16} << 20;
// Fewer, and a private tag could come round again while a lost peer's data is still on its way.
constexpr unsigned fewest_tag_bits = 32;
constexpr size_t most_direct_pieces = 8;
constexpr size_t ring_part = size_t{32} << 10;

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

Rendezvous::Rendezvous(Transport &transport, RequestTable &requests, PeerSet &pending)
    : transport_(transport), requests_(requests), pending_(pending), longest_chunk_(chunk_limit),
      next_private_tag_(random_token()), states_(transport.peers())
{
    const Traits &traits = transport.traits();
    if (traits.tagged && traits.tag_bits >= fewest_tag_bits &&
        traits.max_message >= 4 * transport.sender().batch_capacity().records) {
        longest_chunk_ = std::min(chunk_limit, traits.max_message);
        direct_receives_left_ = traits.receive_depth / 2;
    }
}

void Rendezvous::begin(Request &request, Peer &peer) noexcept
{
    request.rendezvous = this;
    request.finished = [](Posted &posted, int error, size_t length) LOCKED {
        auto &done = static_cast<Request &>(posted);
        done.rendezvous->on_finished(done, error, length);
    };
    requests_.watch(request, &peer);
    ++states_[peer].count;
    ++count_;
}

void Rendezvous::complete(Request &request) noexcept
{
    --states_[*request.peer].count;
    --count_;
    requests_.complete(request, request.status);
}

void Rendezvous::discard(const Peer &failed) noexcept
{
    State &state = states_[failed];
    count_ -= state.count;
    direct_receives_left_ += state.direct_receives;
    state = {.direct_sends = state.direct_sends};
}

void Rendezvous::start_send(Peer &to, Message &batch, Gather message, Request &send)
{
    send.direct =
        !to.in_shared_memory && transport_.links(to).rail == nullptr &&
        message.pieces.size() <= std::min(most_direct_pieces, transport_.traits().iov_limit);
    for (const iovec &piece : message.pieces) {
        if (piece.iov_len == 0) continue;
        const LocalBuffer bytes{piece.iov_base, piece.iov_len, nullptr};
        send.direct = send.direct && expose(send, bytes, Access::source);
        if (!send.direct) send.pieces.push_back(bytes);
    }
    send.uncleared = message.length;
    send.phase = Phase::ready;
    begin(send, to);
    batch.add(ReadyToSend{record_of<ReadyToSend>(0, send.direct), send.envelope.tag, message.length,
                          send.id});
}

void Rendezvous::start_receive(Peer &from, const ReadyToSend &ready, Request &receive) noexcept
{
    begin(receive, from);
    receive.remote_id = ready.send;
    if (ready.record.detail != 0 && direct_receives_left_ != 0 && !receive.buffer.empty()) {
        receive.direct =
            expose(receive, {receive.buffer.data(), receive.buffer.size(), nullptr}, Access::local);
    }
    receive.phase = Phase::clearing;
    enqueue(receive);
}

// Adds `bytes` to the request's pieces, in reach of the provider; false if they cannot be.
bool Rendezvous::expose(Request &request, LocalBuffer bytes, Access access) noexcept
{
    Endpoint &endpoint = *transport_.endpoint();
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

bool Rendezvous::take_clear_to_send(const Peer &from, const ClearToSend &clear) noexcept
{
    Request *send = requests_.find(clear.send, from, Phase::ready);
    if (send == nullptr || clear.length > send->uncleared) return false;
    if (clear.private_tag != wire::tag && (!send->direct || clear.length == 0)) return false;
    send->uncleared -= clear.length;
    send->chunk = clear.length;
    send->last_chunk = clear.record.detail != 0;
    send->private_tag = clear.private_tag;
    send->remote_id = clear.receive;
    send->phase = Phase::cleared;
    // It can overtake the end of the chunk before it.
    if (!send->with_provider) enqueue(*send);
    return true;
}

bool Rendezvous::take_chunk(const Peer &from, uint64_t id, wire::Bytes bytes) noexcept
{
    Request *receive = requests_.find(id, from, Phase::receiving);
    if (receive == nullptr || receive->with_provider || bytes.size() > receive->chunk) return false;
    copy_bytes(bytes, receive->buffer.data() + receive->moved);
    chunk_received(*receive, bytes.size());
    return true;
}

void Rendezvous::chunk_received(Request &receive, size_t length) noexcept
{
    receive.moved += length;
    receive.chunk -= length;
    if (receive.chunk != 0) return;
    if (receive.last_chunk) return complete(receive);
    receive.phase = Phase::clearing;
    enqueue(receive);
}

void Rendezvous::on_finished(Request &request, int error, size_t length) noexcept
{
    request.with_provider = false;
    if (request.is_send) --states_[transport_.peers().at(request.envelope.peer)].direct_sends;
    if (request.peer == nullptr) { // It failed meanwhile.
        request.registrations.clear();
        return requests_.retire(request);
    }
    Peer &peer = *request.peer;
    State &state = states_[peer];
    const bool receiving = request.phase == Phase::receiving;
    if (receiving) {
        ++direct_receives_left_;
        --state.direct_receives;
    }
    if (error == 0 && receiving && length != request.chunk) error = FI_ETRUNC;
    if (error != 0) return transport_.fail_peer_by_provider(peer, error);

    transport_.liveness().heard_from(peer);
    if (receiving) return chunk_received(request, length);
    if (state.count > 1) {
        state.just_sent = true;
        schedule(peer);
    }
    if (request.phase == Phase::sending) {
        complete(request);
    } else if (request.phase == Phase::cleared) {
        enqueue(request);
    }
}

void Rendezvous::enqueue(Request &request) noexcept
{
    states_[*request.peer].due.push(request);
    schedule(*request.peer);
}

void Rendezvous::schedule(Peer &peer) noexcept
{
    pending_.add(peer);
    transport_.request_retry();
}

// Any step may fail the peer, which completes its requests.
bool Rendezvous::advance(Peer &peer) noexcept
{
    State &state = states_[peer];
    // The caller gets control back between two groups of sends. What it starts then is cleared
    // while the second is sent, so a stream never waits for a ClearToSend.
    if (std::exchange(state.just_sent, false)) return false;
    while (Request *request = state.due.front()) {
        const bool finished = request->phase == Phase::clearing   ? clear_to_send(*request)
                              : request->private_tag != wire::tag ? send_direct(*request)
                                                                  : send_in_records(*request);
        if (!finished) break;
        state.due.pop();
        if (request->last_chunk && request->chunk == 0 && !request->with_provider)
            complete(*request);
    }
    transport_.sender().send(peer);
    return state.due.front() == nullptr;
}

// These three return false if they must be tried again, or the peer has failed.

bool Rendezvous::clear_to_send(Request &receive) noexcept
{
    Message *batch = transport_.sender().try_batch(*receive.peer, {sizeof(ClearToSend)});
    if (batch == nullptr) return false;
    const size_t left = receive.buffer.size() - receive.moved;
    receive.chunk = std::min(left, longest_chunk_);
    receive.last_chunk = receive.chunk == left;
    receive.phase = Phase::receiving;

    // Records never run out for good, so they serve whenever the provider has no room.
    uint64_t private_tag = wire::tag;
    if (receive.direct && direct_receives_left_ != 0) {
        Endpoint &endpoint = *transport_.endpoint();
        const uint64_t tag =
            (next_private_tag_++ << 1 | 1) & UINT64_MAX >> (64 - endpoint.traits().tag_bits);
        const LocalBuffer place{receive.buffer.data() + receive.moved, receive.chunk,
                                receive.pieces.front().descriptor};
        if (endpoint.receive(tag, place, receive) == 0) {
            private_tag = tag;
            receive.with_provider = true;
            --direct_receives_left_;
            ++states_[*receive.peer].direct_receives;
        }
    }
    batch->add(ClearToSend{record_of<ClearToSend>(0, receive.last_chunk), receive.remote_id,
                           receive.id, receive.chunk, private_tag});
    return true;
}

bool Rendezvous::send_direct(Request &send) noexcept
{
    Peer &peer = *send.peer;
    const auto start = std::pair(send.piece, send.moved);
    std::array<LocalBuffer, most_direct_pieces> pieces{};
    size_t count = 0;
    for (size_t left = send.chunk; left != 0; left -= pieces[count++].length) {
        pieces[count] = take_bytes(send, left);
    }
    const ssize_t result = transport_.endpoint()->send(peer.destination, send.private_tag,
                                                       std::span(pieces).first(count), send);
    if (result != 0) {
        std::tie(send.piece, send.moved) = start;
        if (result != -FI_EAGAIN) transport_.fail_peer_by_provider(peer, static_cast<int>(-result));
        return false;
    }
    send.with_provider = true;
    ++states_[peer].direct_sends;
    send.phase = send.last_chunk ? Phase::sending : Phase::ready;
    return true;
}

// In parts small enough that the receiver copies one out while the next is copied in.
bool Rendezvous::send_through_ring(Request &send) noexcept
{
    Sender &sender = transport_.sender();
    const size_t most = std::min(ring_part, sender.batch_capacity().records - sizeof(Chunk));
    sender.send(*send.peer);
    while (send.chunk != 0) {
        const auto start = std::pair(send.piece, send.moved);
        const LocalBuffer bytes = take_bytes(send, std::min(send.chunk, most));
        const iovec piece{bytes.data, bytes.length};
        const Chunk head{record_of<Chunk>(bytes.length), send.remote_id};
        if (!transport_.short_batches().try_send(*send.peer, std::as_bytes(std::span(&head, 1)),
                                                 {&piece, 1})) {
            std::tie(send.piece, send.moved) = start;
            return false;
        }
        send.chunk -= bytes.length;
    }
    send.phase = Phase::ready;
    return true;
}

bool Rendezvous::send_in_records(Request &send) noexcept
{
    if (send.peer->in_shared_memory) return send_through_ring(send);
    const size_t most = transport_.sender().batch_capacity().records - sizeof(Chunk);
    while (send.chunk != 0) {
        size_t left = std::min(send.chunk, most);
        Message *batch = transport_.sender().try_batch(*send.peer, {sizeof(Chunk) + left});
        if (batch == nullptr) return false;
        std::byte *place = batch->add(Chunk{record_of<Chunk>(left), send.remote_id});
        send.chunk -= left;
        while (left != 0) {
            const LocalBuffer bytes = take_bytes(send, left);
            move_bytes(place, bytes.data, bytes.length);
            place += bytes.length;
            left -= bytes.length;
        }
    }
    send.phase = Phase::ready;
    return true;
}

} // namespace ofishim::tagged
