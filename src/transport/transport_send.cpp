// The transport's outgoing half: batches under credit, and answers.
#include "transport/transport.hpp"

#include <rdma/fi_errno.h>

namespace ofishim {

Message *Transport::start_batch(Peer &link) noexcept
{
    send(link);
    if (!resolve(link)) return nullptr;
    if (link.sent - link.acknowledged >= credit_ || link.batches_held >= batches_per_link) {
        return nullptr;
    }
    Message *batch = batches_.take(link);
    if (batch == nullptr) return nullptr;

    ++link.batches_held;
    batch->header() = {};
    batch->header().position = link.sent;
    batch->used = {sizeof(wire::Header)};
    batch->last_record = nullptr;
    batch->loan = {};
    batch->holds = 1;
    if (link.needs_introduction) {
        batch->header().flags = wire::introduces;
        std::memcpy(batch->buffer.data() + batch->used.records, &introduction_,
                    sizeof introduction_);
        batch->used.records += sizeof introduction_;
    }
    link.open = batch;
    ++open_batches_;
    opened_.add(link);
    return batch;
}

void Transport::send(Peer &link, bool acknowledge) noexcept
{
    Message *batch = std::exchange(link.open, nullptr);
    if (batch == nullptr) return;
    --open_batches_;
    link.sent += wire::weight(batch->used.records);
    if (batch->last_record != nullptr) link.filled = link.sent;

    wire::Header &header = batch->header();
    header.answer_bytes = static_cast<uint32_t>(batch->used.answer);
    if (header.answer_bytes != 0) {
        ++batch->holds;
        batch->early_answer.clear();
        link.unanswered.push_back(batch);
    }
    // Asking at half the credit means that some is on its way whenever it runs out.
    const bool low = link.sent - std::max(link.requested, link.acknowledged) >= credit_ / 2;
    if (acknowledge || low || header.answer_bytes != 0 || link.needs_introduction) {
        header.flags |= wire::wants_answer;
        link.requested = link.sent;
    }
    ++counters_.batches_sent;
    transmit(*batch);
}

bool Transport::request_acknowledgement(Peer &link, uint64_t position) noexcept
{
    if (link.failed() || std::max(link.requested, link.acknowledged) >= position) return true;
    if (try_batch(link, {}) == nullptr) return link.failed();
    send(link, true);
    return true;
}

bool Transport::try_disconnect(Peer &link) noexcept
{
    Message *batch = try_batch(link, {});
    if (batch == nullptr) return false;
    batch->header().flags |= wire::disconnects;
    send(link, true);
    return true;
}

void Transport::stamp(wire::Header &header, Peer &link) noexcept
{
    header.version = wire::version;
    header.to = link.address.token;
    header.from = token_;
    header.applied = link.applied;
    header.refused = link.refused;
    header.refusal = static_cast<uint16_t>(link.refusal);
    link.owes_answer = false; // Every message acknowledges.
}

void Transport::transmit(Message &message) noexcept
{
    Peer &link = *message.link;
    stamp(message.header(), link);
    timed_.add(link);
    if (link.unposted.first == nullptr && try_post(message)) return;

    message.next = nullptr;
    (link.unposted.first == nullptr ? link.unposted.first : link.unposted.last->next) = &message;
    link.unposted.last = &message;
    backlog_.add(link);
}

// False if the provider has no room yet; otherwise the message is out of the caller's hands.
bool Transport::try_post(Message &message) noexcept
{
    Peer &link = *message.link;
    if (!resolve(link)) {
        release(message);
        return true;
    }
    std::array<LocalBuffer, 3> pieces{message.buffer.first(message.used.records)};
    size_t count = 1;
    if (message.has_borrowed()) {
        const Message::Loan &loan = message.loan;
        const size_t rest = loan.offset + loan.bytes.size();
        pieces[0].length = loan.offset;
        pieces[count++] = {loan.bytes.data(), loan.bytes.size(), nullptr};
        if (rest != message.used.records)
            pieces[count++] = {message.buffer.data() + rest, message.used.records - rest, nullptr};
    }
    const bool small = count == 1 && pieces[0].length <= endpoint_.traits().inject_size;
    const ssize_t result =
        small ? endpoint_.inject(link.destination, wire::tag, pieces[0].data, pieces[0].length)
              : endpoint_.send(link.destination, wire::tag, {pieces.data(), count}, message);
    if (result == -FI_EAGAIN) return false;
    if (small || result != 0) release(message);
    if (result != 0) fail_link_by_provider(link, static_cast<int>(-result));
    return true;
}

void Transport::post_queued(Peer &link) noexcept
{
    while (Message *message = link.unposted.first) {
        link.unposted.first = message->next;
        if (!try_post(*message)) {
            link.unposted.first = message;
            return;
        }
    }
}

void Transport::on_sent(Posted &posted, int error, size_t /*length*/)
{
    auto &message = static_cast<Message &>(posted);
    Peer &link = *message.link;
    // A peer that only reads from us shows that it lives by taking our answers.
    if ((message.header().flags & wire::is_answer) != 0) link.heard = true;
    Transport &transport = message.transport;
    if (error != 0) transport.fail_link_by_provider(link, error);
    if (message.has_borrowed()) {
        const Message::Loan &loan = message.loan;
        transport.services_[static_cast<size_t>(loan.family)]->returned(link, loan.receipt);
    }
    transport.release(message);
}

void Transport::release(Message &message) noexcept
{
    if (--message.holds != 0) return;
    if ((message.header().flags & wire::is_answer) != 0) {
        --message.link->answers_held;
        answers_.give(message);
    } else {
        --message.link->batches_held;
        batches_.give(message);
    }
}

Message *Transport::take_answer(Peer &link) noexcept
{
    Message *answer = link.answers_held < answers_per_link ? answers_.take(link) : nullptr;
    if (answer != nullptr) ++link.answers_held;
    return answer;
}

void Transport::send_answer(Message &answer, uint64_t position, size_t bytes) noexcept
{
    answer.header() = {};
    answer.header().flags = wire::is_answer;
    answer.header().position = position;
    answer.used.records = sizeof(wire::Header) + bytes;
    answer.holds = 1;
    transmit(answer);
}

void Transport::pay_answer(Peer &link) noexcept
{
    if (Message *answer = take_answer(link)) {
        send_answer(*answer, wire::no_position, 0);
    } else {
        backlog_.add(link);
    }
}

} // namespace ofishim
