#include "ofi/inheritance.hpp"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <dirent.h>
#include <fcntl.h>
#include <memory>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/stat.h>

namespace ofishim {
namespace {

constexpr unsigned looks_after_watch = 256;
// A number below the first free one may have been closed since and reused, which only a look at
// every descriptor finds. Each new peer brings one, until that would cost too much.
constexpr size_t most_prompt_looks = 256;
constexpr Duration full_look_interval = std::chrono::seconds(1);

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

void seal(int fd)
{
    (void)fcntl(fd, F_SETFD, FD_CLOEXEC);
}

} // namespace

SealNewDescriptors::SealNewDescriptors()
{
    std::vector<bool> open(3, true);
    const bool listed = for_each_descriptor([&](int fd) {
        const auto index = static_cast<size_t>(fd);
        if (index >= open.size()) open.resize(index + 1);
        open[index] = true;
    });
    if (listed) was_open_ = std::move(open);
}

SealNewDescriptors::~SealNewDescriptors()
{
    if (was_open_.empty()) return;
    for_each_descriptor([&](int fd) {
        const auto index = static_cast<size_t>(fd);
        if (index < was_open_.size() && was_open_[index]) return;
        // Files and pipes are another thread's. Event descriptors have no type.
        struct stat status {};
        if (fstat(fd, &status) != 0) return;
        if (S_ISSOCK(status.st_mode) || (status.st_mode & S_IFMT) == 0) seal(fd);
    });
}

ConnectionSealer::Key ConnectionSealer::key_of(const void *address, size_t length) noexcept
{
    sockaddr_in6 wide{};
    std::memcpy(&wide, address, std::min(length, sizeof wide));
    Key key{};
    if (wide.sin6_family == AF_INET6) {
        std::memcpy(&key[2], &wide.sin6_addr, sizeof wide.sin6_addr);
    } else if (wide.sin6_family == AF_INET) {
        sockaddr_in narrow{};
        std::memcpy(&narrow, &wide, sizeof narrow);
        std::memcpy(&key[2], &narrow.sin_addr, sizeof narrow.sin_addr);
    } else {
        return key;
    }
    std::memcpy(key.data(), &wide.sin6_port, sizeof wide.sin6_port);
    return key;
}

void ConnectionSealer::watch(std::span<const std::byte> address)
{
    const Key key = key_of(address.data(), address.size());
    if (key == Key{}) return;
    watched_.insert(key);
    looks_left_ = looks_after_watch;
    if (watched_.size() <= most_prompt_looks) next_full_look_ = {};
}

// False if `fd` is not open.
bool ConnectionSealer::seal_if_watched(int fd) const noexcept
{
    const int flags = fcntl(fd, F_GETFD);
    if (flags != 0) return flags > 0;
    sockaddr_storage own{};
    socklen_t length = sizeof own;
    if (getsockname(fd, reinterpret_cast<sockaddr *>(&own), &length) != 0) return true;
    // Unlike getpeername, this answers while connecting; it wants the exact length.
    sockaddr_storage peer{};
    (void)getsockopt(fd, SOL_SOCKET, SO_PEERNAME, &peer, &length);
    if (watched_.contains(key_of(&own, sizeof own)) ||
        watched_.contains(key_of(&peer, sizeof peer))) {
        seal(fd);
    }
    return true;
}

void ConnectionSealer::look_everywhere() noexcept
{
    if (watched_.size() <= most_prompt_looks) next_full_look_ = {};
    look();
}

void ConnectionSealer::look() noexcept
{
    if (watched_.empty()) return;
    if (looks_left_ != 0) --looks_left_;
    const Instant now = Clock::now();
    if (now >= next_full_look_) {
        for_each_descriptor([&](int fd) { seal_if_watched(fd); });
        next_full_look_ = now + std::max(full_look_interval, 1000 * (Clock::now() - now));
        first_free_ = 0;
    }
    while (seal_if_watched(first_free_)) ++first_free_;
}

} // namespace ofishim
