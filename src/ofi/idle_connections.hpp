// Keeps idle connections to a provider's ports from using up the process's descriptors.
//
// A provider accepts anyone's connection, and waits for its request for ever. So the kernel is told
// to hold a connection back until it sends something, which costs us nothing and lets a slow peer
// take its time. Those that get through anyway, as when the kernel's queue is full, may have an
// eighth of the free descriptors, and beyond that the oldest are reset. No message is lost by that,
// since a provider sends none before its request is answered.
#pragma once

#include "base/clock.hpp"
#include "ofi/quirks.hpp"
#include "ofi/sockets.hpp"

#include <set>
#include <span>
#include <vector>

namespace ofishim {

class IdleConnections {
public:
    // An IP socket address on which the provider is listening.
    void watch(std::span<const std::byte> address, const Quirks &quirks);
    void unwatch(std::span<const std::byte> address) noexcept;

    // The provider accepts about one connection each time that it is polled.
    void note_poll() noexcept
    {
        constexpr unsigned polls_per_check = 16;
        if (!listeners_.empty() && ++polls_ % polls_per_check == 0) check();
    }

private:
    struct Listener {
        SocketAddress address;
        int socket = -1;
        int epoll = -1; // The provider's, if it can forget a socket that it accepted.
    };

    void check() noexcept;
    void sweep();
    void reset(int fd) const noexcept;
    void close_forgotten(const std::vector<int> &ended, std::vector<int> &closed);
    // Null unless one of ours accepted `fd`.
    [[nodiscard]] const Listener *listener_of(int fd) const noexcept;

    std::vector<Listener> listeners_;
    std::set<ino_t> forgotten_; // At the last sweep.
    unsigned polls_ = 0;
    // The kernel gives out the lowest free number, so this one opens only after many others.
    int sentinel_ = -1;
    int highest_swept_ = 0;
    Instant next_sweep_{};
};

} // namespace ofishim
