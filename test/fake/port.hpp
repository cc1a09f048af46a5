// The wire: packets over Unix sockets, a timer, and the thread that stands in for a NIC.
#pragma once

#include "base/clock.hpp"
#include "base/descriptor.hpp"
#include "fake/packet.hpp"

#include <map>
#include <set>
#include <string>
#include <thread>

namespace fake {

// Names a connection within its port.
using LinkId = uint64_t;
constexpr LinkId no_link = 0;

struct Link {
    ofishim::Descriptor socket;
    std::string received{};
    std::string unsent{};
    size_t sent = 0; // Of `unsent`.
    bool blocked = false;
};

class PortOwner {
public:
    virtual void on_packet(LinkId link, Packet packet) = 0;
    virtual void on_hangup(LinkId link) = 0;
    virtual void on_timer() = 0;

protected:
    ~PortOwner() = default;
};

// All calls are made with the state lock held.
class Port {
public:
    explicit Port(PortOwner &owner);
    Port(const Port &) = delete;
    Port &operator=(const Port &) = delete;
    ~Port();

    // False if the label is taken.
    bool listen(uint64_t label);
    // no_link if nobody listens.
    LinkId connect(uint64_t label);
    LinkId adopt(Link link);
    // Takes a link out, without on_hangup. One that is gone gives a Link without a socket.
    Link release(LinkId id);

    // Dropped if the link is gone.
    void send(LinkId id, const Header &head, std::string_view payload = {});
    // Between these, what is sent is written together.
    void cork() { ++corks_; }
    void uncork();
    void wake_within(ofishim::Duration delay);

    // Calls the owner for whatever has happened.
    void pump();
    // Readable when pump() has work.
    [[nodiscard]] int descriptor() const { return events_.get(); }

    void start_thread();
    // Lets go of the state lock while it waits.
    void stop_thread();

private:
    void watch(int operation, int descriptor, uint64_t id, uint32_t events);
    void flush(LinkId id, Link &link);
    void drain(LinkId id);

    PortOwner &owner_;
    const std::string folder_; // Empty: abstract sockets.
    std::string path_;
    ofishim::Descriptor events_;
    ofishim::Descriptor timer_;
    ofishim::Descriptor listener_;
    ofishim::Instant timer_due_ = ofishim::Instant::max();
    std::map<LinkId, Link> links_;
    LinkId last_link_;
    int corks_ = 0;
    std::set<LinkId> corked_links_;
    std::thread thread_;
    bool stopping_ = false;
};

} // namespace fake
