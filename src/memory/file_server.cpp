#include "memory/file_server.hpp"

#include <array>
#include <cerrno>
#include <cinttypes>
#include <cstdio>
#include <cstring>
#include <sys/socket.h>
#include <sys/un.h>

namespace ofishim {
namespace {

// A stopped client delays the others by this much at most.
constexpr timeval server_timeout{1, 0};
// After this the client takes the network route.
constexpr timeval client_timeout{20, 0};

struct SocketName {
    explicit SocketName(uint64_t name)
    {
        address.sun_family = AF_UNIX;
        const int length = std::snprintf(&address.sun_path[1], sizeof address.sun_path - 1,
                                         "ofishim-%016" PRIx64, name);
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

// One byte, with room for one descriptor beside it.
struct DescriptorMessage {
    DescriptorMessage()
    {
        message.msg_iov = &piece;
        message.msg_iovlen = 1;
        message.msg_control = control.data();
        message.msg_controllen = control.size();
    }
    DescriptorMessage(const DescriptorMessage &) = delete;
    DescriptorMessage &operator=(const DescriptorMessage &) = delete;

    char byte = 0;
    iovec piece{&byte, 1};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
    msghdr message{};
};

Descriptor open_socket()
{
    return {socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0), "open a local socket"};
}

void set_timeout(int socket, timeval timeout)
{
    setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
}

} // namespace

FileServer::FileServer(uint64_t name, pthread_mutex_t &liveness) : socket_(open_socket())
{
    const SocketName address(name);
    if (bind(socket_.get(), address.get(), address.size) != 0 ||
        listen(socket_.get(), SOMAXCONN) != 0) {
        fail_system("listen on a local socket");
    }
    // Neighbours see the mutex only after this thread has answered them, and so has locked it.
    thread_.emplace("ofishim-memory", [this, &liveness] {
        pthread_mutex_lock(&liveness);
        serve();
        pthread_mutex_unlock(&liveness);
    });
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

void FileServer::serve() noexcept
{
    while (!stopping_) {
        const int client = accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC);
        if (client >= 0) {
            answer(client);
            close(client);
        } else if (!stopping_) {
            usleep(10'000); // Out of descriptors, which may pass.
        }
    }
}

void FileServer::answer(int client) noexcept
{
    ucred credentials{};
    socklen_t size = sizeof credentials;
    if (getsockopt(client, SOL_SOCKET, SO_PEERCRED, &credentials, &size) != 0 ||
        credentials.uid != geteuid())
        return;
    set_timeout(client, server_timeout);
    uint64_t secret = 0;
    if (TEMP_FAILURE_RETRY(recv(client, &secret, sizeof secret, 0)) != sizeof secret) return;

    const Lock lock(mutex_);
    const auto found = files_.find(secret);
    if (found == files_.end()) return;
    DescriptorMessage reply;
    cmsghdr *rights = CMSG_FIRSTHDR(&reply.message);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(sizeof(int));
    std::memcpy(CMSG_DATA(rights), &found->second, sizeof(int));
    sendmsg(client, &reply.message, MSG_NOSIGNAL);
}

Descriptor fetch_file(uint64_t server_name, uint64_t secret)
{
    const Descriptor socket = open_socket();
    set_timeout(socket.get(), client_timeout);
    const SocketName address(server_name);
    DescriptorMessage reply;
    if (TEMP_FAILURE_RETRY(connect(socket.get(), address.get(), address.size)) != 0 ||
        TEMP_FAILURE_RETRY(send(socket.get(), &secret, sizeof secret, MSG_NOSIGNAL)) < 0 ||
        TEMP_FAILURE_RETRY(recvmsg(socket.get(), &reply.message, MSG_CMSG_CLOEXEC)) < 0) {
        fail_system("ask for its memory");
    }
    const cmsghdr *rights = CMSG_FIRSTHDR(&reply.message);
    if (rights == nullptr || rights->cmsg_type != SCM_RIGHTS ||
        rights->cmsg_len != CMSG_LEN(sizeof(int))) {
        fail(OFISHIM_ERR_SYSTEM, "its memory did not arrive; check `ulimit -n`");
    }
    int file = -1;
    std::memcpy(&file, CMSG_DATA(rights), sizeof file);
    return {file, "receive its memory"};
}

} // namespace ofishim
