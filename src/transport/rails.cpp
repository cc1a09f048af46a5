#include "transport/rails.hpp"

#include "kernels/kernels.hpp"
#include "transport/transport.hpp"

namespace ofishim {
namespace {

// The neighbours are in the same collective call, so they are seldom long.
constexpr Duration longest_linger = std::chrono::seconds(5);

} // namespace

Rails::Rails(Transport &transport, const RailMap &map, const std::vector<bool> &railed)
    : transport_(transport)
{
    const PeerTable &peers = transport.peers();
    const Peer &self = peers.self();
    const bool is_railed_here = railed[static_cast<size_t>(self.host)];
    for (const int rank : map.own_host()) {
        if (is_railed_here && rank != self.number) neighbours_.push_back(peers.member(rank));
    }
    const ProgressGuard guard(transport.mutex());
    map.for_each_origin([&](int rank, size_t place, size_t index) {
        assert_locked();
        Peer &peer = *peers.member(rank);
        if (Peer *rail = peers.member(map.rail_to(peer.host));
            railed[static_cast<size_t>(peer.host)] && rail != &peer) {
            transport_.links(peer).rail = rail;
            if (rails_.empty() || rails_.back() != rail) rails_.push_back(rail);
        }
        Peer *carrier = peers.member(map.own_host()[place]);
        if (is_railed_here && carrier != &self) {
            transport_.links(peer).reply_rail = carrier;
            transport_.links(peer).stream = &transport.shm_endpoint()->own_stream(place, index);
        } else if (is_railed_here) {
            origins_.emplace(&peer, Origin{index});
        }
        if (transport_.links(peer).rail == nullptr || transport_.links(peer).reply_rail == nullptr)
            ++sender_count_;
    });
    rails_.insert(rails_.end(), neighbours_.begin(), neighbours_.end());
    std::ranges::sort(rails_);
    longest_queue_ = (origins_.size() + neighbours_.size()) * 2 * Hold::credit;
}

RailStream &Rails::stream(const Peer &origin, const Peer &target) const noexcept
{
    const size_t index = origins_.find(const_cast<Peer *>(&origin))->second.index;
    return transport_.shm_endpoint()->stream_at(target, index);
}

bool Rails::relay(const wire::Header &header, wire::Bytes message) noexcept
{
    const bool is_reply = (header.flags & wire::is_reply) != 0;
    Peer *origin = transport_.peers().find(is_reply ? header.to : header.from);
    const Peer *target = transport_.peers().find(is_reply ? header.from : header.to);
    const auto known = origins_.find(origin);
    if (known == origins_.end() || target == nullptr || !target->in_shared_memory ||
        header.reply_bytes > transport_.sender().batch_capacity().reply ||
        message.size() > transport_.traits().batch_size)
        return false;
    if (!is_reply) {
        if (!std::exchange(known->second.has_sent, true))
            transport_.endpoint()->note_first_contact();
        transport_.liveness().heard_from(*origin);
    }
    // A batch that overtook one in the queue could not be served here.
    if (queues_.contains(origin) || !try_relay(message)) enqueue(*origin, message);
    return true;
}

bool Rails::try_relay(wire::Bytes message) noexcept
{
    const auto header = load<wire::Header>(message.data());
    Peer &to = *transport_.peers().find(header.to);
    if ((header.flags & wire::is_reply) != 0) return try_send(to, message);
    Peer &origin = *transport_.peers().find(header.from);
    if (origin.failed()) return true;
    if (to.has_ended) {
        acknowledge(origin, to, nullptr, wire::disconnects);
        return true;
    }
    const Outcome outcome = serve(origin, to, message);
    if (outcome != Outcome::for_target) return outcome == Outcome::served;
    std::atomic<uint64_t> &passed_on = stream(origin, to).passed_on;
    passed_on.store(std::max(passed_on.load(), header.position + wire::weight(message.size())),
                    std::memory_order_relaxed);
    ++transport_.counters().batches_passed_on;
    send(to, message);
    return true;
}

// While nothing has been passed on beyond `applied`, the target leaves the stream alone.
bool Rails::may_serve(const Peer &origin, const Peer &target, const wire::Header &header,
                      wire::Bytes &records) const noexcept
{
    const RailStream &shared = stream(origin, target);
    if ((header.flags & ~(wire::wants_ack | wire::has_fence)) != 0 ||
        header.position != shared.applied.load(std::memory_order_acquire) ||
        shared.passed_on.load(std::memory_order_relaxed) > header.position ||
        shared.only_target.load())
        return false;
    if (wire::Fence fence; (header.flags & wire::has_fence) != 0 &&
                           (!wire::take(records, fence) || fence.name == 0 ||
                            transport_.shm_endpoint()->notices(target).hold == fence.name))
        return false;
    bool serves = true;
    const Handler &handler = *transport_.handler(wire::Family::rma);
    const bool whole = wire::for_each_record(records, [&](wire::Family family, wire::Bytes record) {
        assert_locked();
        serves = serves && family == wire::Family::rma && handler.serves_for(target, record);
    });
    return whole && serves;
}

Rails::Outcome Rails::serve(Peer &origin, const Peer &target, wire::Bytes message) noexcept
{
    const auto header = load<wire::Header>(message.data());
    wire::Bytes records = message.subspan(sizeof header);
    if (!may_serve(origin, target, header, records)) return Outcome::for_target;
    Sender &sender = transport_.sender();
    Message *buffer = header.reply_bytes != 0 ? sender.try_reply_buffer(origin) : nullptr;
    if (header.reply_bytes != 0 && buffer == nullptr) return Outcome::needs_buffer;

    RailStream &shared = stream(origin, target);
    Reply reply(
        {buffer != nullptr ? buffer->buffer.data() + sizeof header : nullptr, header.reply_bytes});
    Handler &handler = *transport_.handler(wire::Family::rma);
    wire::for_each_record(records, [&](wire::Family /*family*/, wire::Bytes record) {
        assert_locked();
        const ofishim_status status = handler.on_record_for(target, record, reply);
        if (status == OFISHIM_OK) return;
        ++transport_.counters().records_refused;
        ++shared.refused;
        const wire::Refusal refusal{handler.region_of(record), status, 1};
        acknowledge(origin, target, &refusal);
    });
    shared.applied.store(header.position + wire::weight(message.size()), std::memory_order_release);
    ++transport_.counters().batches_served_as_rail;

    if (buffer != nullptr) {
        buffer->header() = reply_header(origin, target);
        buffer->header().position = header.position;
        sender.relay(*buffer, sizeof header + reply.used());
    } else if ((header.flags & wire::wants_ack) != 0) {
        acknowledge(origin, target);
    }
    return Outcome::served;
}

wire::Header Rails::reply_header(const Peer &origin, const Peer &target) const noexcept
{
    const RailStream &shared = stream(origin, target);
    return {.to = origin.address.token,
            .from = target.address.token,
            .position = wire::no_position,
            .applied = shared.applied.load(std::memory_order_acquire),
            .refused = shared.refused.load(std::memory_order_relaxed),
            .reply_bytes = 0,
            .version = wire::version,
            .flags = wire::is_reply | wire::is_from_rail,
            .unused = {}};
}

void Rails::acknowledge(Peer &origin, const Peer &target, const wire::Refusal *refusal,
                        uint16_t flags) noexcept
{
    struct {
        wire::Header header;
        wire::Refusal refusal;
    } ack{reply_header(origin, target), refusal != nullptr ? *refusal : wire::Refusal{}};
    ack.header.flags |= flags;
    send(origin, std::as_bytes(std::span(&ack, 1))
                     .first(refusal != nullptr ? sizeof ack : sizeof ack.header));
}

// A neighbour that we have only timed out on may still be answering others.
bool Rails::try_send(Peer &to, wire::Bytes message) noexcept
{
    if (to.in_shared_memory) {
        const LocalBuffer whole{const_cast<std::byte *>(message.data()), message.size(), nullptr};
        return to.has_ended || transport_.shm_endpoint()->try_send(to, {&whole, 1});
    }
    if (to.failed()) return true;
    Message *buffer = transport_.sender().try_reply_buffer(to);
    if (buffer == nullptr) return false;
    copy_bytes(message, buffer->buffer.data());
    transport_.sender().relay(*buffer, message.size());
    return true;
}

void Rails::send(Peer &to, wire::Bytes message) noexcept
{
    const bool keeps_order = to.in_shared_memory && queues_.contains(&to);
    if (keeps_order || !try_send(to, message)) enqueue(to, message);
}

void Rails::enqueue(Peer &awaited, wire::Bytes message) noexcept
try {
    Queue &queue = queues_[&awaited];
    if (queue.bytes > longest_queue_)
        return transport_.receiver().drop("it is beyond its sender's credit");
    queue.messages.emplace_back(message.begin(), message.end());
    queue.bytes += message.size();
} catch (const std::bad_alloc &) {
    transport_.receiver().drop("there was no memory to relay it");
}

void Rails::retry() noexcept
{
    for (auto entry = queues_.begin(); entry != queues_.end();) {
        Peer &awaited = *entry->first;
        Queue &queue = entry->second;
        for (; !queue.messages.empty(); queue.messages.pop_front()) {
            const wire::Bytes message = queue.messages.front();
            if (!(awaited.in_shared_memory ? try_send(awaited, message) : try_relay(message)))
                break;
            queue.bytes -= message.size();
        }
        entry = queue.messages.empty() ? queues_.erase(entry) : std::next(entry);
    }
}

void Rails::on_peer_failed(Peer &lost) noexcept
{
    if (!std::ranges::binary_search(rails_, &lost)) return;
    const PeerTable &peers = transport_.peers();
    for (size_t rank = 0; rank < peers.member_count(); ++rank) {
        Peer &peer = peers.member_at(rank);
        if (transport_.links(peer).reply_rail == &lost) transport_.links(peer).reply_rail = nullptr;
        if (transport_.links(peer).rail != &lost) continue;
        transport_.links(peer).rail = nullptr;
        if (peer.failed() || transport_.sender().leave_rail(peer)) continue;
        peer.is_cut_off = true;
        transport_.fail_peer(peer, lost.failure, "was reached through peer %d (%s), which %s",
                             lost.number, lost.host_name, lost.failure_text);
    }
}

void Rails::on_neighbour_ended(const Peer &neighbour) noexcept
{
    if (neighbours_.empty()) return;
    for (const auto &[origin, unused] : origins_) {
        const RailStream &shared = stream(*origin, neighbour);
        if (shared.passed_on > shared.applied)
            acknowledge(*origin, neighbour, nullptr, wire::disconnects);
    }
}

void Rails::keep_from_serving() noexcept
{
    const PeerTable &peers = transport_.peers();
    for (size_t rank = 0; rank < peers.member_count(); ++rank)
        transport_.links(peers.member_at(rank)).keep_rail_from_serving();
}

void Rails::await_neighbours(ProgressLock &lock)
{
    if (neighbours_.empty()) return;
    const ShmEndpoint &shm = *transport_.shm_endpoint();
    shm.own_notices().finished = true;
    const Instant deadline = Clock::now() + longest_linger;
    for (const Peer *neighbour : neighbours_) {
        lock.retry_until([&]() LOCKED {
            return shm.notices(*neighbour).finished || neighbour->failed() ||
                   Clock::now() > deadline;
        });
    }
    lock.poll(); // For their last acknowledgements.
}

} // namespace ofishim
