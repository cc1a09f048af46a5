// Keeping a provider's descriptors from the programs that this process starts. Providers open them
// without close-on-exec, and a child that holds a connection hides its parent's death from peers.
#pragma once

#include "base/clock.hpp"

#include <array>
#include <cstddef>
#include <set>
#include <span>
#include <vector>

namespace ofishim {

// When it ends, marks the sockets and event descriptors that have been opened since it began.
class SealNewDescriptors {
public:
    SealNewDescriptors();
    SealNewDescriptors(const SealNewDescriptors &) = delete;
    SealNewDescriptors &operator=(const SealNewDescriptors &) = delete;
    ~SealNewDescriptors();

private:
    std::vector<bool> was_open_;
};

// Marks the connections that a provider makes later, as it is polled. They are known by their
// addresses, so the application's own sockets are left alone.
class ConnectionSealer {
public:
    // An IP socket address that the provider listens on or connects to.
    void watch(std::span<const std::byte> address);

    // A connection to a watched address is likely to appear soon.
    [[nodiscard]] bool expects() const noexcept { return looks_left_ != 0; }

    // Usually one system call. After a watch(), and about once a second, it goes through them all.
    void look() noexcept;
    // A connection has just been made, perhaps under the number of one that was closed.
    void look_everywhere() noexcept;

private:
    using Key = std::array<std::byte, 18>; // Port and host.

    static Key key_of(const void *address, size_t length) noexcept;
    bool seal_if_watched(int fd) const noexcept;

    std::set<Key> watched_;
    unsigned looks_left_ = 0;
    int first_free_ = 0; // The kernel gives out the lowest number that is free.
    Instant next_full_look_{};
};

} // namespace ofishim
