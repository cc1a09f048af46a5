#include "fabric/farewell.hpp"

namespace ofishim {
namespace {

// A farewell is a courtesy: a peer that has died unnoticed must not hold up the close.
constexpr Duration linger = std::chrono::milliseconds(200);

} // namespace

void await_delivery(Turn &turn, Link &link)
{
    if (link.failed()) return;
    turn.send(link);
    const uint64_t position = link.filled;
    turn.await_acknowledgement(link, position);
    if (link.acknowledged < position) fail_unusable(link);
}

void take_leave(Driver &driver)
{
    Turn turn(driver);
    Transport &transport = turn.transport();
    Roster &roster = transport.roster();
    const auto for_each_guest = [&](auto &&visit) {
        for (size_t peer = roster.member_count(); peer < roster.size(); ++peer) {
            Link &link = roster.at(static_cast<int>(peer));
            if (link.destination != FI_ADDR_NOTAVAIL && !link.failed()) visit(link);
        }
    };

    // Asking all first lets their deadlines run together.
    for_each_guest([&](Link &link) {
        turn.send(link);
        transport.request_acknowledgement(link, link.filled);
    });
    std::vector<Link *> owed;
    for_each_guest([&](Link &link) { owed.push_back(&link); });
    for (Link *link : owed) turn.await_acknowledgement(*link, link->filled);

    const Instant deadline = Clock::now() + linger;
    const auto wait_for = [&](const Link &link, auto &&done) {
        turn.retry_until([&] { return link.failed() || done() || Clock::now() > deadline; });
    };
    for_each_guest(
        [&](Link &link) { wait_for(link, [&] { return transport.try_take_leave(link); }); });
    for_each_guest(
        [&](Link &link) { wait_for(link, [&] { return link.acknowledged == link.sent; }); });

    for (const Link *link : owed) {
        if (link->acknowledged < link->filled) fail_unusable(*link);
    }
}

} // namespace ofishim
