// Marks a provider's descriptors close-on-exec. Providers open them without that flag, and a child
// that inherits a connection hides its parent's death from peers.
#pragma once

#include "base/clock.hpp"
#include "ofi/sockets.hpp"

#include <rdma/fabric.h>

#include <cstddef>
#include <set>
#include <span>
#include <vector>

namespace ofishim {

// When it ends, marks the sockets and event descriptors that have been opened since it began.
class CloseOnExecScope {
public:
    CloseOnExecScope();
    CloseOnExecScope(const CloseOnExecScope &) = delete;
    CloseOnExecScope &operator=(const CloseOnExecScope &) = delete;
    ~CloseOnExecScope();

private:
    std::vector<bool> was_open_;
};

// Marks the connections that a provider makes later, as it is polled. They are known by their
// addresses, so the application's own sockets are left alone.
class SocketMarker {
public:
    // An IP socket address that the provider listens on or connects to.
    void watch(std::span<const std::byte> address);
    void unwatch(std::span<const std::byte> address) noexcept;

    // A connection to a watched address is likely to appear soon.
    [[nodiscard]] bool expects_connection() const noexcept { return scans_left_ != 0; }

    // Usually one system call. After a watch(), and about once a second, it scans every descriptor.
    void scan() noexcept;
    // A connection has just been made, perhaps with the descriptor number of one that was closed.
    void scan_all() noexcept;

private:
    bool mark_if_watched(int fd) const noexcept;

    std::multiset<SocketAddress> watched_;
    unsigned scans_left_ = 0;
    int first_free_ = 0; // The kernel gives out the lowest number that is free.
    Instant next_full_scan_{};
};

// Marks the socket of a connected endpoint whose peer is info.dest_addr.
void mark_socket_to_peer(const fi_info &info) noexcept;

} // namespace ofishim
