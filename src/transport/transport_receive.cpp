// The transport's incoming half: check each message, put batches in order, and apply them.
#include "transport/transport.hpp"

#include <rdma/fi_errno.h>

namespace ofishim {

bool Transport::post_receive(Message &message) noexcept
{
    return endpoint_.receive(wire::tag, message.buffer.first(options_.batch_size), message) == 0;
}

void Transport::on_received(Posted &posted, int error, size_t length)
{
    auto &message = static_cast<Message &>(posted);
    Transport &transport = message.transport;
    if (error == 0 && length <= message.capacity.records) {
        transport.receive({message.buffer.data(), length});
    } else {
        transport.drop("the provider could not deliver it whole");
    }
    transport.repost_spent_receive();
    transport.spent_receive_ = &message;
    if (transport.receives_.size() < receive_count) transport.repost_spent_receive();
}

void Transport::repost_spent_receive() noexcept
{
    Message *message = std::exchange(spent_receive_, nullptr);
    if (message != nullptr && !post_receive(*message)) idle_receives_.push_back(message);
}

void Transport::drop(const char *why) noexcept
{
    ++counters_.messages_dropped;
    options_.log(OFISHIM_LOG_DEBUG, "dropped a message: %s", why);
}

void Transport::receive(wire::Bytes message) noexcept
{
    wire::Bytes rest = message;
    wire::Header header{};
    if (!wire::take(rest, header) || header.version != wire::version) return drop("it is not ours");
    if (header.to != token_) return drop("it is meant for another job");
    Peer *link = sender(header, rest);
    if (link == nullptr || link->failed()) return drop("its sender is not a peer");

    const bool answer = (header.flags & wire::is_answer) != 0;
    if (!answer &&
        (header.position - link->applied > credit_ || header.answer_bytes > batch_room().answer)) {
        return drop("it is a repeat, or beyond its sender's credit");
    }
    if (link->applied == 0 && link->acknowledged == 0) endpoint_.note_first_contact();
    if (!take_acknowledgement(*link, header)) return drop("it acknowledges what was never sent");
    link->heard = true;
    link->needs_introduction = false;

    if (answer) return take_answer_data(*link, header.position, rest);
    if (header.position != link->applied || !try_apply(*link, message)) {
        return park(*link, header.position, message);
    }
    apply_parked(*link);
}

Peer *Transport::sender(const wire::Header &header, wire::Bytes &rest) noexcept
{
    Peer *link = peers_.find(header.from);
    if ((header.flags & wire::introduces) == 0) return link;
    ofishim_address introduction;
    if (!wire::take(rest, introduction)) return nullptr;
    if (link != nullptr || !options_.open_membership) return link;
    try {
        Address address = decode(introduction);
        return address.token == header.from ? &add_peer(std::move(address)) : nullptr;
    } catch (const std::exception &) {
        return nullptr;
    }
}

bool Transport::take_acknowledgement(Peer &link, const wire::Header &header) noexcept
{
    if (header.applied > link.sent) return false;
    // Messages overtake each other, so only the newest news counts.
    if (header.applied <= link.acknowledged) return true;
    link.acknowledged = header.applied;
    if (header.refused != link.refusals_seen) {
        link.refusals_seen = header.refused;
        ++link.unreported;
        link.unreported_status = wire::refusal(header.refusal);
        if (link.unreported_status != OFISHIM_ERR_RANGE) ++link.window_faults;
    }
    return true;
}

void Transport::take_answer_data(Peer &link, uint64_t position, wire::Bytes data) noexcept
{
    const auto found =
        std::find_if(link.unanswered.begin(), link.unanswered.end(),
                     [&](const Message *batch) { return batch->header().position == position; });
    if (found == link.unanswered.end()) return;
    Message &batch = **found;
    if (data.size() != batch.used.answer) {
        return fail_link(link, OFISHIM_ERR_PEER, "answered with %zu bytes in place of %zu",
                         data.size(), batch.used.answer);
    }
    // Answers take effect in order, since the destinations of a get's rows may overlap.
    if (found != link.unanswered.begin()) {
        try {
            return batch.early_answer.assign(data.begin(), data.end());
        } catch (const std::bad_alloc &) {
            return fail_link(link, OFISHIM_ERR_MEMORY,
                             "sent an answer that there was no memory to keep");
        }
    }
    while (!data.empty()) {
        Message &first = *link.unanswered.front();
        link.unanswered.erase(link.unanswered.begin());
        onesided().answered(link, {first.notes.get(), first.used.notes}, data);
        release(first);
        data = link.unanswered.empty() ? wire::Bytes{} : link.unanswered.front()->early_answer;
    }
}

// False, having done nothing, if there is no buffer for the answer yet.
bool Transport::try_apply(Peer &link, wire::Bytes message) noexcept
{
    wire::Bytes records = message;
    wire::Header header{};
    (void)wire::take(records, header);
    if ((header.flags & wire::introduces) != 0) records = records.subspan(sizeof introduction_);

    Message *reply = nullptr;
    std::span<std::byte> room;
    if (header.answer_bytes != 0) {
        reply = take_answer(link);
        if (reply == nullptr) return false;
        room = {reply->buffer.data() + sizeof header, header.answer_bytes};
    }
    Answer answer(room);
    apply_records(link, records, answer);
    link.applied += wire::weight(message.size());
    ++counters_.batches_applied;

    if (reply != nullptr) {
        send_answer(*reply, header.position, answer.used());
    } else if ((header.flags & wire::wants_answer) != 0) {
        link.owes_answer = true;
        pay_answer(link);
    }
    if ((header.flags & wire::disconnects) != 0) {
        fail_link(link, OFISHIM_ERR_PEER, "has closed its context, or removed this rank");
    }
    return true;
}

void Transport::apply_records(Peer &link, wire::Bytes records, Answer &answer) noexcept
{
    while (!records.empty()) {
        wire::Bytes peeked = records;
        wire::Record head{};
        const bool whole =
            wire::take(peeked, head) && head.length >= sizeof head && head.length <= records.size();
        const auto family = static_cast<size_t>(head.family);
        Service *service = whole && family < services_.size() ? services_[family] : nullptr;
        const ofishim_status status = service != nullptr
                                          ? service->serve(link, records.first(head.length), answer)
                                          : OFISHIM_ERR_ARGUMENT;
        if (status != OFISHIM_OK) {
            ++link.refused;
            link.refusal = status;
            ++counters_.records_refused;
        }
        if (!whole) return;
        records = records.subspan(std::min(wire::padded(head.length), records.size()));
    }
}

void Transport::park(Peer &link, uint64_t position, wire::Bytes message) noexcept
{
    // A sender may start its last batch just short of its credit.
    if (link.parked_weight > credit_ + wire::weight(options_.batch_size)) {
        return drop("it is beyond its sender's credit");
    }
    if (link.parked.contains(position)) return drop("it is a repeat");
    try {
        parking_.add(link.parked, position, message);
    } catch (const std::bad_alloc &) {
        return fail_link(link, OFISHIM_ERR_MEMORY, "sent a batch that there was no memory to keep");
    }
    link.parked_weight += wire::weight(message.size());
    ++counters_.batches_parked;
    if (position == link.applied) backlog_.add(link);
}

void Transport::apply_parked(Peer &link) noexcept
{
    while (!link.parked.empty() && link.parked.begin()->first <= link.applied) {
        // Taken out first, since failing the link while applying it clears the rest.
        auto batch = link.parked.extract(link.parked.begin());
        if (batch.key() == link.applied && !try_apply(link, batch.mapped())) {
            link.parked.insert(std::move(batch));
            return backlog_.add(link);
        }
        link.parked_weight -= wire::weight(batch.mapped().size());
        parking_.recycle(std::move(batch));
    }
}

} // namespace ofishim
