// Passes the descriptors of this rank's shared memory to the other ranks of its host, over an
// abstract socket, from a thread that sleeps otherwise. It needs neither ptrace nor a name in any
// file system.
#pragma once

#include "base/clock.hpp"
#include "base/descriptor.hpp"
#include "base/mutex.hpp"
#include "base/thread.hpp"

#include <atomic>
#include <map>
#include <optional>

namespace ofishim {

class FileServer {
public:
    // Every user of the host sees the name, and may take it once the server has ended. Only the job
    // knows the passwords, and a request does not give away that of its reply.
    struct Address {
        uint64_t name;
        uint64_t request_password;
        uint64_t reply_password;

        // Of the context with that token, as a process outside its group asks it.
        static Address for_guests(uint64_t token) noexcept;
    };
    // False once the server of that name has ended, and where we cannot reach it.
    static bool is_listening(uint64_t name) noexcept;

    // `liveness` is a robust mutex that the thread holds while it runs, so that other ranks can
    // detect this one's death. A group's servers on one host have one `reply_password`.
    FileServer(pthread_mutex_t &liveness, uint64_t token, uint64_t reply_password);
    FileServer(const FileServer &) = delete;
    FileServer &operator=(const FileServer &) = delete;
    ~FileServer();

    [[nodiscard]] const Address &address() const noexcept { return address_; }

    // `secret` is the name by which the job asks for the file.
    void offer(uint64_t secret, const Descriptor &file);
    void withdraw(uint64_t secret) noexcept;

private:
    void answer_request() noexcept;

    const Address for_guests_;
    const Address address_;
    Descriptor socket_;
    Mutex mutex_;
    std::map<uint64_t, int> files_ GUARDED_BY(mutex_); // By secret.
    std::atomic<bool> running_ = false;
    std::atomic<bool> stopping_ = false;
    std::optional<Thread> thread_;
};

// It keeps its socket, because the kernel compiles a filter under a lock that all cores share.
class FileClient {
public:
    explicit FileClient(uint64_t reply_password, bool is_guest = false);

    [[nodiscard]] uint64_t password() const noexcept { return password_; }
    // Fails if the server has died, or does not answer within `timeout`, unless that is zero.
    Descriptor fetch(const FileServer::Address &server, uint64_t secret, Duration timeout);

private:
    std::optional<Descriptor> receive(uint64_t secret);

    uint64_t password_;
    bool is_guest_;
    Descriptor socket_;
};

} // namespace ofishim
