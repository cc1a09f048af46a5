#include "ofi/close_on_exec.hpp"

#include <algorithm>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>

namespace ofishim {
namespace {

constexpr unsigned scans_after_watch = 256;
// A number below the first free one may have been closed since and reused, which only a scan of
// every descriptor finds. Each new peer causes such a scan, up to this many peers.
constexpr size_t max_prompt_scans = 256;
constexpr Duration full_scan_interval = std::chrono::seconds(1);

void set_close_on_exec(int fd)
{
    (void)fcntl(fd, F_SETFD, FD_CLOEXEC);
}

} // namespace

CloseOnExecScope::CloseOnExecScope()
{
    std::vector<bool> open(3, true);
    const bool listed = for_each_descriptor([&](int fd) {
        const auto index = static_cast<size_t>(fd);
        if (index >= open.size()) open.resize(index + 1);
        // One of another thread's may be closed at once, and its number go to the provider.
        open[index] = fcntl(fd, F_GETFD) == 0;
    });
    if (listed) was_open_ = std::move(open);
}

CloseOnExecScope::~CloseOnExecScope()
{
    if (was_open_.empty()) return;
    for_each_descriptor([&](int fd) {
        const auto index = static_cast<size_t>(fd);
        if (index < was_open_.size() && was_open_[index]) return;
        // Files and pipes are another thread's.
        struct stat status {};
        if (fstat(fd, &status) != 0) return;
        if (S_ISSOCK(status.st_mode) || is_event_descriptor(fd)) set_close_on_exec(fd);
    });
}

void SocketMarker::watch(std::span<const std::byte> address)
{
    const SocketAddress key(address.data(), address.size());
    if (!key.is_ip()) return;
    watched_.insert(key);
    scans_left_ = scans_after_watch;
    if (watched_.size() <= max_prompt_scans) next_full_scan_ = {};
}

void SocketMarker::unwatch(std::span<const std::byte> address) noexcept
{
    const auto found = watched_.find(SocketAddress(address.data(), address.size()));
    if (found != watched_.end()) watched_.erase(found);
}

// False if `fd` is not open.
bool SocketMarker::mark_if_watched(int fd) const noexcept
{
    const int flags = fcntl(fd, F_GETFD);
    if (flags != 0) return flags > 0;
    sockaddr_storage own{};
    socklen_t length = sizeof own;
    if (getsockname(fd, reinterpret_cast<sockaddr *>(&own), &length) != 0) return true;
    // Unlike getpeername, this answers while connecting; it wants the exact length.
    sockaddr_storage peer{};
    (void)getsockopt(fd, SOL_SOCKET, SO_PEERNAME, &peer, &length);
    if (watched_.contains(SocketAddress(&own, sizeof own)) ||
        watched_.contains(SocketAddress(&peer, sizeof peer))) {
        set_close_on_exec(fd);
    }
    return true;
}

void SocketMarker::scan_all() noexcept
{
    if (watched_.size() <= max_prompt_scans) next_full_scan_ = {};
    scan();
}

void SocketMarker::scan() noexcept
{
    if (watched_.empty()) return;
    if (scans_left_ != 0) --scans_left_;
    const Instant now = Clock::now();
    if (now >= next_full_scan_) {
        for_each_descriptor([&](int fd) { mark_if_watched(fd); });
        next_full_scan_ = now + std::max(full_scan_interval, 1000 * (Clock::now() - now));
        first_free_ = 0;
    }
    while (mark_if_watched(first_free_)) ++first_free_;
}

void mark_socket_to_peer(const fi_info &info) noexcept
try {
    if (info.dest_addr == nullptr) return;
    SocketMarker marker;
    marker.watch({static_cast<const std::byte *>(info.dest_addr), info.dest_addrlen});
    marker.scan();
} catch (const std::bad_alloc &) {
    return; // The connection still works.
}

} // namespace ofishim
