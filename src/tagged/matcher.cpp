#include "tagged/matcher.hpp"

namespace ofishim::tagged {

Request *Matcher::take_receive(const ofishim_envelope &message) noexcept
{
    return posted_.take_first([&](const Request &each) { return each.pattern.matches(message); });
}

Request *Matcher::take_receive_from(const Peer &peer) noexcept
{
    return posted_.take_first([&](const Request &each) { return each.peer == &peer; });
}

void Matcher::withdraw(const Request &receive) noexcept
{
    posted_.take_first([&](const Request &each) { return &each == &receive; });
}

std::optional<Matcher::Position> Matcher::find(const Pattern &pattern) noexcept
{
    for (auto message = unexpected_.begin(); message != unexpected_.end(); ++message) {
        // A lost peer's rendezvous fails the receive that takes it, which must be one that names
        // the peer.
        if (pattern.matches(message->envelope) &&
            (!message->rendezvous || pattern.peer != OFISHIM_ANY_PEER ||
             !message->peer->failed())) {
            return message;
        }
    }
    return std::nullopt;
}

std::list<Unexpected> Matcher::take_messages_from(const Peer &peer) noexcept
{
    std::list<Unexpected> taken;
    for (auto message = unexpected_.begin(); message != unexpected_.end();) {
        const auto current = message++;
        if (current->peer == &peer) taken.splice(taken.end(), unexpected_, current);
    }
    return taken;
}

size_t Matcher::posted_count() const noexcept
{
    size_t count = 0;
    for (const Request *each = posted_.front(); each != nullptr; each = each->next) ++count;
    return count;
}

} // namespace ofishim::tagged
