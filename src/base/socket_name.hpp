// The abstract address of a local socket, which leaves nothing in any file system.
#pragma once

#include <cinttypes>
#include <cstddef>
#include <cstdio>
#include <sys/socket.h>
#include <sys/un.h>

namespace ofishim {

struct SocketName {
    SocketName(const char *purpose, uint64_t number)
    {
        address.sun_family = AF_UNIX;
        const int length = std::snprintf(&address.sun_path[1], sizeof address.sun_path - 1,
                                         "ofishim-%s-%016" PRIx64, purpose, number);
        size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 +
                                      static_cast<size_t>(length));
    }
    [[nodiscard]] const sockaddr *get() const
    {
        return reinterpret_cast<const sockaddr *>(&address);
    }

    sockaddr_un address{};
    socklen_t size;
};

} // namespace ofishim
