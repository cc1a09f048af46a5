#include "fake/port.hpp"

#include "base/text.hpp"
#include "fake/contract.hpp"

#include <cinttypes>
#include <csignal>
#include <cstdlib>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <sys/un.h>

namespace fake {
namespace {

using ofishim::Descriptor;

enum : uint64_t { timer_id = 1, listener_id };

constexpr int socket_flags = SOCK_NONBLOCK | SOCK_CLOEXEC;

std::string socket_folder()
{
    const char *folder = std::getenv("TEST_FAKE_SOCKETS");
    return folder != nullptr ? folder : "";
}

sockaddr_un socket_address(const std::string &folder, uint64_t label)
{
    const std::string path = ofishim::format("%s/fake-fabric-%016" PRIx64, folder.c_str(), label);
    sockaddr_un address{AF_UNIX, {}};
    require(path.size() < sizeof address.sun_path, "TEST_FAKE_SOCKETS is too long");
    path.copy(address.sun_path, path.size());
    if (folder.empty()) address.sun_path[0] = '\0';
    return address;
}

Descriptor new_socket()
{
    return {socket(AF_UNIX, SOCK_STREAM | socket_flags, 0), "open a socket"};
}

} // namespace

Port::Port(PortOwner &owner)
    : owner_(owner), folder_(socket_folder()), events_(epoll_create1(EPOLL_CLOEXEC), "open epoll"),
      timer_(timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC), "open a timer"),
      last_link_(listener_id)
{
    watch(EPOLL_CTL_ADD, timer_.get(), timer_id, EPOLLIN);
}

Port::~Port()
{
    if (!path_.empty()) (void)unlink(path_.c_str());
}

bool Port::listen(uint64_t label)
{
    Descriptor socket = new_socket();
    const sockaddr_un address = socket_address(folder_, label);
    if (bind(socket.get(), reinterpret_cast<const sockaddr *>(&address), sizeof address) != 0) {
        if (errno == EADDRINUSE) return false;
        ofishim::fail_system("bind a socket");
    }
    path_ = address.sun_path;
    if (::listen(socket.get(), SOMAXCONN) != 0) ofishim::fail_system("listen");
    listener_ = std::move(socket);
    watch(EPOLL_CTL_ADD, listener_.get(), listener_id, EPOLLIN);
    return true;
}

LinkId Port::connect(uint64_t label)
{
    Descriptor socket = new_socket();
    const sockaddr_un address = socket_address(folder_, label);
    if (::connect(socket.get(), reinterpret_cast<const sockaddr *>(&address), sizeof address) != 0)
        return no_link;
    return adopt({std::move(socket)});
}

LinkId Port::adopt(Link link)
{
    const int socket = link.socket.get();
    if (socket < 0) return no_link;
    links_[++last_link_] = std::move(link);
    watch(EPOLL_CTL_ADD, socket, last_link_, EPOLLIN);
    return last_link_;
}

Link Port::release(LinkId id)
{
    auto node = links_.extract(id);
    if (node.empty()) return {};
    watch(EPOLL_CTL_DEL, node.mapped().socket.get(), id, 0);
    return std::move(node.mapped());
}

void Port::send(LinkId id, const Header &head, std::string_view payload)
{
    const auto found = links_.find(id);
    if (found == links_.end()) return;
    Link &link = found->second;
    Header header = head;
    header.payload_size = payload.size();
    link.unsent.append(reinterpret_cast<const char *>(&header), sizeof header).append(payload);
    if (link.blocked) return;
    if (corks_ == 0) return flush(id, link);
    corked_links_.insert(id);
}

void Port::uncork()
{
    if (--corks_ > 0) return;
    for (const LinkId id : std::exchange(corked_links_, {})) {
        if (const auto found = links_.find(id); found != links_.end()) flush(id, found->second);
    }
}

void Port::wake_within(ofishim::Duration delay)
{
    const ofishim::Instant due = ofishim::Clock::now() + delay;
    if (due >= timer_due_) return;
    timer_due_ = due;
    itimerspec setting{};
    setting.it_value.tv_nsec = std::max<long>(1, std::chrono::nanoseconds(delay).count());
    (void)timerfd_settime(timer_.get(), 0, &setting, nullptr);
}

void Port::pump()
{
    std::array<epoll_event, 32> ready{};
    const int count = epoll_wait(events_.get(), ready.data(), ready.size(), 0);
    for (int i = 0; i < count; ++i) {
        const uint64_t id = ready[static_cast<size_t>(i)].data.u64;
        if (id == timer_id) {
            uint64_t expirations = 0;
            if (read(timer_.get(), &expirations, sizeof expirations) < 0) continue;
            timer_due_ = ofishim::Instant::max();
            owner_.on_timer();
        } else if (id == listener_id) {
            const int socket = accept4(listener_.get(), nullptr, nullptr, socket_flags);
            if (socket >= 0) drain(adopt({{socket, "accept"}}));
        } else if (const auto found = links_.find(id); found != links_.end()) {
            flush(id, found->second);
            drain(id);
        }
    }
}

void Port::start_thread()
{
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    const std::unique_ptr<sigset_t, void (*)(sigset_t *)> restore(
        &previous, [](sigset_t *mask) { pthread_sigmask(SIG_SETMASK, mask, nullptr); });
    thread_ = std::thread([this] {
        for (;;) {
            pollfd work{descriptor(), POLLIN, 0};
            (void)poll(&work, 1, -1);
            const Lock lock(state_lock());
            if (stopping_) return;
            pump();
        }
    });
}

// The caller holds the lock, which the thread needs in order to end.
void Port::stop_thread() REQUIRES(state_lock())
{
    if (!thread_.joinable()) return;
    stopping_ = true;
    wake_within({});
    state_lock().unlock();
    thread_.join();
    state_lock().lock();
}

void Port::watch(int operation, int descriptor, uint64_t id, uint32_t events)
{
    epoll_event event{events, {.u64 = id}};
    if (epoll_ctl(events_.get(), operation, descriptor, &event) != 0)
        ofishim::fail_system("watch a socket");
}

void Port::flush(LinkId id, Link &link)
{
    while (link.sent < link.unsent.size()) {
        const ssize_t count = ::send(link.socket.get(), &link.unsent[link.sent],
                                     link.unsent.size() - link.sent, MSG_NOSIGNAL);
        if (count < 0 && errno == EAGAIN) break;
        // After any other error drain() finds the hang-up.
        link.sent = count < 0 ? link.unsent.size() : link.sent + static_cast<size_t>(count);
    }
    if (link.sent > link.unsent.size() / 2) link.unsent.erase(0, std::exchange(link.sent, 0));
    const bool blocked = !link.unsent.empty();
    if (std::exchange(link.blocked, blocked) != blocked)
        watch(EPOLL_CTL_MOD, link.socket.get(), id, blocked ? EPOLLIN | EPOLLOUT : EPOLLIN);
}

void Port::drain(LinkId id)
{
    static std::array<char, size_t{1} << 18> piece;
    Link &link = links_.at(id);
    const ssize_t count = recv(link.socket.get(), piece.data(), piece.size(), 0);
    if (count < 0 && errno == EAGAIN) return;
    if (count <= 0) {
        (void)release(id);
        owner_.on_hangup(id);
        return;
    }
    link.received.append(piece.data(), static_cast<size_t>(count));

    // The owner may release the link, so it is called last.
    std::vector<Packet> packets;
    size_t used = 0;
    while (link.received.size() - used >= sizeof(Header)) {
        Header header;
        std::memcpy(&header, &link.received[used], sizeof header);
        if (link.received.size() - used - sizeof header < header.payload_size) break;
        packets.push_back(
            {header, link.received.substr(used + sizeof header, header.payload_size)});
        used += sizeof header + header.payload_size;
    }
    link.received.erase(0, used);
    cork();
    for (Packet &packet : packets) owner_.on_packet(id, std::move(packet));
    uncork();
}

} // namespace fake
