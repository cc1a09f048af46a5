// An owned file descriptor.
#pragma once

#include "base/error.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>
#include <utility>

namespace ofishim {

class Descriptor {
public:
    Descriptor() = default;
    // Takes a system call's result, failing as fail_system(action) does if it is negative.
    Descriptor(int fd, const char *action) : fd_(fd)
    {
        if (fd >= 0 && fd <= STDERR_FILENO) {
            // The application has closed a standard stream, but may still print to it.
            fd_ = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
            ::close(fd);
        }
        if (fd_ < 0) fail_system(action);
    }
    Descriptor(Descriptor &&other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
    Descriptor &operator=(Descriptor &&other) noexcept
    {
        std::swap(fd_, other.fd_);
        return *this;
    }
    ~Descriptor()
    {
        if (fd_ >= 0) ::close(fd_);
    }

    [[nodiscard]] int get() const noexcept { return fd_; }

private:
    int fd_ = -1;
};

inline bool is_readable(int fd) noexcept
{
    pollfd wanted{fd, POLLIN, 0};
    return ::poll(&wanted, 1, 0) > 0;
}

} // namespace ofishim
