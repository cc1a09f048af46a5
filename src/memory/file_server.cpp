#include "memory/file_server.hpp"

#include "base/backoff.hpp"
#include "base/hash.hpp"
#include "base/private_socket.hpp"
#include "base/random.hpp"

#include <array>
#include <cerrno>
#include <cstring>
#include <sys/socket.h>
#include <sys/un.h>

namespace ofishim {
namespace {

using namespace std::chrono_literals;

// A request is repeated, because only sending shows that the server has died, and because the
// server drops a reply rather than wait for a client.
constexpr Backoff resend_backoff{.divisor = 4, .shortest = 20ms, .longest = 250ms};

struct Payload {
    uint64_t password; // The receiver's.
    uint64_t secret;
    uint64_t is_guest; // In a request: which password the reply must have.
};

// With room for one item of control data: a request's credentials or a reply's descriptor.
template <int type, class Item> struct Datagram {
    Datagram()
    {
        message.msg_iov = &piece;
        message.msg_iovlen = 1;
        message.msg_control = control.data();
        message.msg_controllen = control.size();
    }
    Datagram(const Datagram &) = delete;
    Datagram &operator=(const Datagram &) = delete;

    [[nodiscard]] std::optional<Item> item() const noexcept
    {
        const cmsghdr *header = CMSG_FIRSTHDR(&message);
        if (header == nullptr || header->cmsg_type != type ||
            header->cmsg_len != CMSG_LEN(sizeof(Item))) {
            return std::nullopt;
        }
        Item value{};
        std::memcpy(&value, CMSG_DATA(header), sizeof value);
        return value;
    }

    void set_item(const Item &value) noexcept
    {
        auto *header = reinterpret_cast<cmsghdr *>(control.data());
        header->cmsg_level = SOL_SOCKET;
        header->cmsg_type = type;
        header->cmsg_len = CMSG_LEN(sizeof value);
        std::memcpy(CMSG_DATA(header), &value, sizeof value);
    }

    Payload payload{};
    iovec piece{&payload, sizeof payload};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(Item))> control{};
    msghdr message{};
};
using FileRequest = Datagram<SCM_CREDENTIALS, ucred>;
using FileReply = Datagram<SCM_RIGHTS, int>;

void set_timeout(const Descriptor &socket, Duration timeout)
{
    const timeval limit{0, std::chrono::ceil<std::chrono::microseconds>(timeout).count()};
    setsockopt(socket.get(), SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
}

} // namespace

FileServer::Address FileServer::Address::for_guests(uint64_t token) noexcept
{
    return {keyed_hash(token, 0, 0), keyed_hash(token, 0, 1), keyed_hash(token, 0, 2)};
}

bool FileServer::is_listening(uint64_t name) noexcept
{
    const int probe = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (probe < 0) return true; // We cannot tell, and must not take it for dead.
    const SocketName wanted("memory", name);
    const bool refused = connect(probe, wanted.get(), wanted.size) != 0 && errno == ECONNREFUSED;
    close(probe);
    return !refused;
}

// With datagrams the server accepts no connection, so it answers even when out of descriptors.
FileServer::FileServer(pthread_mutex_t &liveness, uint64_t token, uint64_t reply_password)
    : for_guests_(Address::for_guests(token)), address_{for_guests_.name,
                                                        for_guests_.request_password,
                                                        reply_password},
      socket_(open_private_socket({"memory", address_.name}, address_.request_password))
{
    const int on = 1;
    if (setsockopt(socket_.get(), SOL_SOCKET, SO_PASSCRED, &on, sizeof on) != 0)
        fail_system("listen on a local socket");
    thread_.emplace("ofishim-memory", [this, &liveness] {
        pthread_mutex_lock(&liveness);
        running_ = true;
        running_.notify_one();
        while (!stopping_) answer_request();
        pthread_mutex_unlock(&liveness);
    });
    running_.wait(false); // Neighbours would take a free mutex for our end.
}

FileServer::~FileServer()
{
    stopping_ = true;
    shutdown(socket_.get(), SHUT_RDWR);
    thread_.reset();
}

void FileServer::offer(uint64_t secret, const Descriptor &file)
{
    const Lock lock(mutex_);
    files_[secret] = file.get();
}

void FileServer::withdraw(uint64_t secret) noexcept
{
    const Lock lock(mutex_);
    files_.erase(secret);
}

void FileServer::answer_request() noexcept
{
    sockaddr_un client{};
    FileRequest request;
    request.message.msg_name = &client;
    request.message.msg_namelen = sizeof client;
    // A stranger gets no refusal: each one that stayed unread would take room from our replies.
    if (recvmsg(socket_.get(), &request.message, 0) != sizeof request.payload ||
        request.payload.password != address_.request_password) {
        return;
    }
    const auto credentials = request.item();

    FileReply reply;
    reply.payload = {(request.payload.is_guest != 0 ? for_guests_ : address_).reply_password,
                     request.payload.secret, 0};
    reply.message.msg_name = &client;
    reply.message.msg_namelen = request.message.msg_namelen;
    const Lock lock(mutex_);
    const auto found = files_.find(request.payload.secret);
    if (found != files_.end() && credentials && credentials->uid == getuid()) {
        reply.set_item(found->second);
    } else {
        reply.message.msg_controllen = 0;
    }
    sendmsg(socket_.get(), &reply.message, MSG_NOSIGNAL | MSG_DONTWAIT);
}

FileClient::FileClient(uint64_t reply_password, bool is_guest)
    : password_(reply_password), is_guest_(is_guest),
      socket_(open_private_socket({"reply", random_token()}, password_))
{
}

// Empty if no answer has come in time. Those to earlier, repeated requests are dropped.
std::optional<Descriptor> FileClient::receive(uint64_t secret)
{
    for (;;) {
        FileReply reply;
        if (recvmsg(socket_.get(), &reply.message, MSG_CMSG_CLOEXEC) < 0) return {};
        const auto item = reply.item();
        Descriptor file = item ? Descriptor(*item, "receive its memory") : Descriptor();
        if (reply.payload.password != password_)
            fail(OFISHIM_ERR_PEER, "another process answers in its place");
        if (reply.payload.secret != secret) continue;
        if (!item) fail(OFISHIM_ERR_SYSTEM, "its memory did not arrive; check `ulimit -n`");
        return file;
    }
}

Descriptor FileClient::fetch(const FileServer::Address &server, uint64_t secret, Duration timeout)
{
    const SocketName name("memory", server.name);
    if (connect(socket_.get(), name.get(), name.size) != 0) fail_system("ask for its memory");
    const Payload request{server.request_password, secret, is_guest_ ? 1U : 0U};
    for (Duration waited{}; timeout == Duration::zero() || waited < timeout;) {
        const Duration pause = resend_backoff.pause_after(waited);
        const Instant start = Clock::now();
        set_timeout(socket_, pause);
        if (send(socket_.get(), &request, sizeof request, MSG_NOSIGNAL) >= 0 || errno == EAGAIN) {
            if (std::optional<Descriptor> file = receive(secret)) return std::move(*file);
        }
        if (errno != EAGAIN && errno != EINTR) fail_system("ask for its memory");
        // Time for which we were stopped ourselves does not count against the server.
        waited += std::min(Clock::now() - start, 3 * pause);
    }
    fail(OFISHIM_ERR_TIMEOUT, "it has not answered for %.3g s (OFISHIM_TIMEOUT)", seconds(timeout));
}

} // namespace ofishim
