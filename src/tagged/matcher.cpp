#include "tagged/matcher.hpp"

namespace ofishim::tagged {

Queue &Matcher::queue_of(const Request &receive) noexcept
{
    return receive.peer == nullptr ? posted_for_any_ : states_[*receive.peer].posted;
}

void Matcher::post(Request &receive) noexcept
{
    receive.posted_as = ++posts_;
    ++posted_count_;
    queue_of(receive).push(receive);
}

Request *Matcher::take_receive(const Peer &from, const ofishim_envelope &message) noexcept
{
    // Both queues are in the order of posting, so this goes through them as through one.
    Request *named = states_[from].posted.front();
    Request *any = posted_for_any_.front();
    while (named != nullptr || any != nullptr) {
        const bool named_first =
            any == nullptr || (named != nullptr && named->posted_as < any->posted_as);
        Request *&oldest = named_first ? named : any;
        if (oldest->pattern.matches(message)) {
            withdraw(*oldest);
            return oldest;
        }
        oldest = oldest->next;
    }
    return nullptr;
}

Request *Matcher::take_receive_from(const Peer &peer) noexcept
{
    Request *receive = states_[peer].posted.front();
    if (receive != nullptr) withdraw(*receive);
    return receive;
}

void Matcher::withdraw(const Request &receive) noexcept
{
    --posted_count_;
    queue_of(receive).take_first([&](const Request &each) { return &each == &receive; });
}

void Matcher::keep(Unexpected message)
{
    const auto position = unexpected_.insert(unexpected_.end(), std::move(message));
    Unexpected &kept = *position;
    State &state = states_[*kept.peer];
    kept.position = position;
    kept.previous_of_peer = state.last;
    (state.last == nullptr ? state.first : state.last->next_of_peer) = &kept;
    state.last = &kept;
}

Unexpected *Matcher::find(const Pattern &pattern, const Peer *named) noexcept
{
    const auto matches = [&](const Unexpected &message) {
        return !message.claimed && pattern.matches(message.envelope);
    };
    if (named != nullptr) {
        Unexpected *message = states_[*named].first;
        while (message != nullptr && !matches(*message)) message = message->next_of_peer;
        return message;
    }
    for (Unexpected &message : unexpected_) {
        // A lost peer's rendezvous fails the receive that takes it, which must be one that names
        // the peer.
        if (matches(message) && !(message.rendezvous && message.peer->failed())) return &message;
    }
    return nullptr;
}

void Matcher::erase(Unexpected &message) noexcept
{
    State &state = states_[*message.peer];
    Unexpected *previous = message.previous_of_peer;
    Unexpected *next = message.next_of_peer;
    (previous == nullptr ? state.first : previous->next_of_peer) = next;
    (next == nullptr ? state.last : next->previous_of_peer) = previous;
    unexpected_.erase(message.position);
}

} // namespace ofishim::tagged
