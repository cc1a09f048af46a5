// Finding a provider's sockets, which libfabric does not give out, among the process's descriptors.
#pragma once

#include <array>
#include <charconv>
#include <compare>
#include <cstring>
#include <dirent.h>
#include <memory>
#include <netinet/in.h>
#include <string_view>
#include <sys/stat.h>

namespace ofishim {

// False if they cannot be listed.
template <class Visit> bool for_each_descriptor(Visit &&visit)
{
    const auto close = [](DIR *folder) { (void)closedir(folder); };
    const std::unique_ptr<DIR, decltype(close)> folder(opendir("/proc/self/fd"), close);
    if (!folder) return false;
    while (const dirent *entry = readdir(folder.get())) { // NOLINT(concurrency-mt-unsafe)
        const std::string_view name = static_cast<const char *>(entry->d_name);
        int fd = 0;
        const bool number = std::from_chars(name.begin(), name.end(), fd).ec == std::errc{};
        if (number && fd != dirfd(folder.get())) visit(fd);
    }
    return true;
}

// Such as an epoll set or an eventfd, which have no file type.
inline bool is_event_descriptor(int fd) noexcept
{
    struct stat status {};
    return fstat(fd, &status) == 0 && (status.st_mode & S_IFMT) == 0;
}

struct IpAddress {
    int family = 0; // AF_INET, AF_INET6, or 0 for none.
    std::array<uint8_t, 16> bytes{};

    auto operator<=>(const IpAddress &) const = default;
};

// An IP address and port, without the padding and scope that would spoil a comparison.
struct SocketAddress {
    SocketAddress(const void *address, size_t length) noexcept
    {
        sockaddr_in6 wide{};
        if (address != nullptr) std::memcpy(&wide, address, std::min(length, sizeof wide));
        if (wide.sin6_family == AF_INET6) {
            std::memcpy(host.bytes.data(), &wide.sin6_addr, sizeof wide.sin6_addr);
        } else if (wide.sin6_family == AF_INET) {
            sockaddr_in narrow{};
            std::memcpy(&narrow, &wide, sizeof narrow);
            std::memcpy(host.bytes.data(), &narrow.sin_addr, sizeof narrow.sin_addr);
        } else {
            return;
        }
        host.family = wide.sin6_family;
        port = wide.sin6_port;
    }

    // Not an IP address unless `fd` is such a socket.
    static SocketAddress bound_to(int fd) noexcept
    {
        sockaddr_storage own{};
        socklen_t length = sizeof own;
        (void)getsockname(fd, reinterpret_cast<sockaddr *>(&own), &length);
        return {&own, sizeof own};
    }

    [[nodiscard]] bool is_ip() const noexcept { return host.family != AF_UNSPEC; }
    // Whether a socket that listens here accepts connections to `other`.
    [[nodiscard]] bool covers(const SocketAddress &other) const noexcept
    {
        return port == other.port && (host == other.host || host == IpAddress{other.host.family});
    }
    auto operator<=>(const SocketAddress &) const = default;

    IpAddress host;
    in_port_t port = 0;
};

} // namespace ofishim
