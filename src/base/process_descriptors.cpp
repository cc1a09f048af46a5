#include "base/process_descriptors.hpp"

#include "base/mutex.hpp"

#include <algorithm>
#include <array>
#include <climits>
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>
#include <utility>

namespace ofishim {
namespace {

Mutex guard_mutex;
size_t guard_count GUARDED_BY(guard_mutex) = 0;
std::array<bool, STDERR_FILENO + 1> has_placeholder GUARDED_BY(guard_mutex){};

bool is_open(int fd)
{
    return fcntl(fd, F_GETFD) >= 0;
}

} // namespace

StandardDescriptorGuard::StandardDescriptorGuard() noexcept
{
    const Lock lock(guard_mutex);
    ++guard_count;
    // The kernel gives out the lowest free number.
    int fd = open("/", O_PATH | O_CLOEXEC);
    for (; fd >= 0 && fd <= STDERR_FILENO; fd = open("/", O_PATH | O_CLOEXEC)) {
        has_placeholder[static_cast<size_t>(fd)] = true;
    }
    if (fd >= 0) close(fd);
}

StandardDescriptorGuard::~StandardDescriptorGuard()
{
    const Lock lock(guard_mutex);
    if (--guard_count != 0) return;
    for (int fd = 0; fd <= STDERR_FILENO; ++fd) {
        if (!std::exchange(has_placeholder[static_cast<size_t>(fd)], false)) continue;
        // The application may have put a stream of its own there since.
        if (const int flags = fcntl(fd, F_GETFL); flags >= 0 && (flags & O_PATH) != 0) close(fd);
    }
}

void make_room_for_descriptors(size_t count) noexcept
{
    rlimit limit{};
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= 2 * count) return;
    limit.rlim_cur = std::min<rlim_t>(2 * count, limit.rlim_max);
    setrlimit(RLIMIT_NOFILE, &limit);
}

void DescriptorLimitCheck::run(const Log &log, size_t peer_count) noexcept
{
    // For new chunks of the shared heap, and for connections that cross while they are being made.
    constexpr size_t margin = 16;
    rlimit limit{};
    if (warned_ || getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur > INT_MAX) return;
    // The highest number is the last to be used, so this usually ends at once.
    for (auto fd = static_cast<int>(limit.rlim_cur); fd-- > 0;) {
        if (!is_open(fd)) return;
    }
    warned_ = true;
    log(OFISHIM_LOG_ERROR,
        "out of file descriptors: all %zu are in use, so peers that are not yet connected cannot "
        "connect and will time out. Raise `ulimit -n` to %zu for this job's %zu peers",
        size_t{limit.rlim_cur}, size_t{limit.rlim_cur} + peer_count + margin, peer_count);
}

} // namespace ofishim
