#include "ofi/idle_connections.hpp"

#include <algorithm>
#include <climits>
#include <fcntl.h>
#include <fstream>
#include <linux/tcp.h>
#include <optional>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

namespace ofishim {
namespace {

constexpr int deferral_seconds = 3600;
// A request to connect begins with a header of this size.
constexpr uint64_t request_header_bytes = 32;
constexpr Duration sweep_interval = std::chrono::seconds(1);

// Of tcpi_state. <netinet/tcp.h> names them, but lacks the newer members of tcp_info.
constexpr uint8_t state_established = 1;
constexpr uint8_t state_closed = 7;
constexpr uint8_t state_listening = 10;

std::optional<tcp_info> tcp_state_of(int fd)
{
    tcp_info state{};
    socklen_t length = sizeof state;
    if (getsockopt(fd, IPPROTO_TCP, TCP_INFO, &state, &length) != 0 ||
        length < offsetof(tcp_info, tcpi_segs_out))
        return std::nullopt;
    return state;
}

// A socket that has had a whole header may belong to an endpoint by now, and is left alone.
bool lacks_request(const tcp_info &state)
{
    return state.tcpi_state != state_listening && state.tcpi_bytes_received < request_header_bytes;
}

// Without SYN cookies, deferred connections that fill the kernel's queue would keep real peers out.
bool has_syn_cookies()
{
    int setting = 0;
    std::ifstream("/proc/sys/net/ipv4/tcp_syncookies") >> setting;
    return setting != 0;
}

// Empty unless `epoll` is an epoll set.
std::set<int> members_of(int epoll)
{
    std::set<int> members;
    std::ifstream listing("/proc/self/fdinfo/" + std::to_string(epoll));
    for (std::string word; listing >> word;) {
        if (int fd = 0; word == "tfd:" && listing >> fd) members.insert(fd);
    }
    return listing.eof() ? members : std::set<int>();
}

int epoll_that_holds(int socket)
{
    int found = -1;
    for_each_descriptor([&](int fd) {
        if (is_event_descriptor(fd) && members_of(fd).contains(socket)) found = fd;
    });
    return found;
}

size_t allowance(size_t free_descriptors)
{
    return std::clamp<size_t>(free_descriptors / 8, 4, 1024);
}

} // namespace

void IdleConnections::watch(std::span<const std::byte> address, const Quirks &quirks)
{
    Listener listener{SocketAddress(address.data(), address.size())};
    if (!listener.address.is_ip()) return;
    for_each_descriptor([&](int fd) {
        const auto state =
            SocketAddress::bound_to(fd) == listener.address ? tcp_state_of(fd) : std::nullopt;
        if (state && state->tcpi_state == state_listening) listener.socket = fd;
    });
    if (listener.socket < 0) return;
    // Accepted sockets inherit this. tcp blocks on one while it reads the rest of a request, which
    // a real peer sends in one piece.
    const timeval briefly{0, 1};
    (void)setsockopt(listener.socket, SOL_SOCKET, SO_RCVTIMEO, &briefly, sizeof briefly);
    if (has_syn_cookies()) {
        (void)setsockopt(listener.socket, IPPROTO_TCP, TCP_DEFER_ACCEPT, &deferral_seconds,
                         sizeof deferral_seconds);
    }
    if (quirks.forgets_sockets) listener.epoll = epoll_that_holds(listener.socket);
    listeners_.push_back(listener);
}

void IdleConnections::unwatch(std::span<const std::byte> address) noexcept
{
    const SocketAddress closed(address.data(), address.size());
    std::erase_if(listeners_, [&](const Listener &each) { return each.address == closed; });
}

const IdleConnections::Listener *IdleConnections::listener_of(int fd) const noexcept
{
    const SocketAddress own = SocketAddress::bound_to(fd);
    const auto found = std::ranges::find_if(
        listeners_, [&](const Listener &each) { return each.address.covers(own); });
    return found != listeners_.end() ? &*found : nullptr;
}

void IdleConnections::check() noexcept
try {
    const Instant now = Clock::now();
    if (now < next_sweep_ && fcntl(sentinel_, F_GETFD) < 0) return;
    sweep();
    next_sweep_ = now + std::max(sweep_interval, 1000 * (Clock::now() - now));
} catch (const std::bad_alloc &) {
    return; // The next check tries again.
}

// It goes by number, because listing the descriptors would need a free one.
void IdleConnections::sweep()
{
    rlimit limits{};
    (void)getrlimit(RLIMIT_NOFILE, &limits);
    const auto limit = static_cast<int>(std::min<rlim_t>(limits.rlim_cur, INT_MAX));
    auto available = static_cast<size_t>(limit); // If there were no idle connections.
    std::vector<std::pair<uint32_t, int>> idle;  // With their ages.
    std::vector<int> ended;
    std::vector<int> vacant; // Or about to be.
    const auto step = [&] { return allowance(available) / 2; };
    int fd = 0;
    for (size_t unused = 0; fd < limit && (unused < step() || fd < highest_swept_); ++fd) {
        if (fcntl(fd, F_GETFD) < 0) {
            if (unused++ < step()) vacant.push_back(fd);
            continue;
        }
        const auto state = listener_of(fd) != nullptr ? tcp_state_of(fd) : std::nullopt;
        if (!state || !lacks_request(*state)) {
            --available;
        } else if (state->tcpi_state == state_established) {
            idle.emplace_back(state->tcpi_last_data_sent, fd);
        } else {
            reset(fd); // Before 2.2, tcp can miss the end of such a stream, but not an error.
            if (state->tcpi_state != state_closed) vacant.push_back(fd);
            ended.push_back(fd);
        }
    }
    highest_swept_ = fd;
    std::ranges::sort(idle);
    for (size_t at = allowance(available); at < idle.size(); ++at) {
        reset(idle[at].second);
        vacant.push_back(idle[at].second);
    }
    close_forgotten(ended, vacant);
    std::ranges::sort(vacant);
    sentinel_ = vacant.empty() ? limit - 1 : vacant[std::min(step(), vacant.size()) - 1];
}

// tcp takes a socket out of its epoll set to read the request, and may then neither close it nor
// put it back. We wait to see that twice, since a thread of the provider's could be between the
// two.
void IdleConnections::close_forgotten(const std::vector<int> &ended, std::vector<int> &closed)
{
    const std::set<ino_t> before = std::exchange(forgotten_, {});
    for (const Listener &listener : listeners_) {
        if (listener.epoll < 0 || ended.empty()) continue;
        const std::set<int> members = members_of(listener.epoll);
        if (!members.contains(listener.socket)) continue;
        for (const int fd : ended) {
            struct stat status {};
            if (members.contains(fd) || listener_of(fd) != &listener || fstat(fd, &status) != 0)
                continue;
            if (before.contains(status.st_ino)) {
                close(fd);
                closed.push_back(fd);
            } else {
                forgotten_.insert(status.st_ino);
            }
        }
    }
}

// The provider sees an error, and closes the socket itself.
void IdleConnections::reset(int fd) const noexcept
{
    // A provider's own thread may close it meanwhile, and the number go to another socket.
    const int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    const int socket = copy >= 0 ? copy : fd;
    if (const auto state = tcp_state_of(socket);
        state && lacks_request(*state) && listener_of(socket) != nullptr) {
        const sockaddr nowhere{AF_UNSPEC, {}};
        (void)connect(socket, &nowhere, sizeof nowhere);
        (void)shutdown(socket, SHUT_RDWR); // sockets takes no notice of errors.
    }
    if (copy >= 0) close(copy);
}

} // namespace ofishim
