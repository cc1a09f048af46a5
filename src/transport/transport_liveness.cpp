// The transport's deadlines: notice a peer that has gone silent, and cut it off.
#include "base/text.hpp"
#include "transport/transport.hpp"

namespace ofishim {
namespace {

bool expects_news(const Peer &link)
{
    return link.requested > link.acknowledged || link.transfers != 0 || link.answers_held != 0 ||
           link.batches_held > (link.open == nullptr ? 0U : 1U);
}

} // namespace

void Transport::tick(Instant now) noexcept
{
    // Time when we did not poll, or were stopped ourselves, is not held against anyone.
    const Duration elapsed = std::min(now - last_tick_, 4 * tick_period_);
    last_tick_ = now;
    timed_.sweep([&](Peer &link) { return keep_deadline(link, elapsed); });
    for (Service *service : services_) {
        if (service != nullptr) service->tick();
    }
}

// False once nothing depends on the peer.
bool Transport::keep_deadline(Peer &link, Duration elapsed) noexcept
{
    const bool expecting = expects_news(link);
    const bool watched = link.watchers != 0 && &link != &peers_.self();
    if (link.failed() || (!expecting && !watched)) {
        link.silence = {};
        link.heard = true; // A later wait starts somewhere inside a tick, which must not count.
        return false;
    }
    link.silence = std::exchange(link.heard, false) ? Duration{} : link.silence + elapsed;
    if (!expecting) {
        if (link.silence >= tick_period_ && request_acknowledgement(link, link.sent + 1)) {
            link.silence = {};
        }
    } else if (options_.timeout != Duration::zero() && link.silence >= options_.timeout) {
        fail_link(
            link, OFISHIM_ERR_TIMEOUT,
            "has not answered for %.3g s: it has died, is stopped or cannot be reached. If it "
            "is only slow, raise OFISHIM_TIMEOUT",
            seconds(options_.timeout));
    }
    return true;
}

void Transport::fail_link(Peer &link, ofishim_status status, const char *cause, ...) noexcept
{
    if (link.failed()) return;
    link.failure = status;
    link.unsettled = true;
    va_list arguments;
    va_start(arguments, cause);
    try {
        link.failure_text = vformat(cause, arguments);
    } catch (const std::bad_alloc &) {
        link.failure_text = "failed"; // Short enough to need no allocation.
    }
    va_end(arguments);
    options_.log(OFISHIM_LOG_DEBUG, "peer %d %s", link.peer, link.failure_text.c_str());

    if (Message *batch = std::exchange(link.open, nullptr)) {
        --open_batches_;
        release(*batch);
    }
    endpoint_.give_up_on(link.destination);
    post_queued(link); // Releases them, the link having failed.
    for (Message *batch : link.unanswered) release(*batch);
    link.unanswered = {};
    link.parked.clear();
    link.owes_answer = false;
    for (Service *service : services_) {
        if (service != nullptr) service->peer_failed(link);
    }
}

void Transport::fail_link_by_provider(Peer &link, int error) noexcept
{
    try {
        fail_link(link, OFISHIM_ERR_PEER,
                  "has died or cannot be reached: the provider reports \"%s\"",
                  endpoint_.error_text(error).c_str());
    } catch (const std::bad_alloc &) {
        fail_link(link, OFISHIM_ERR_PEER, "failed");
    }
}

} // namespace ofishim
