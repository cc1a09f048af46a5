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
    // `name` is not secret. `liveness` is a robust mutex that the thread holds while it runs, so
    // that other ranks can detect this one's death.
    FileServer(uint64_t name, pthread_mutex_t &liveness);
    FileServer(const FileServer &) = delete;
    FileServer &operator=(const FileServer &) = delete;
    ~FileServer();

    // `secret` is random and known only to the job.
    void offer(uint64_t secret, const Descriptor &file);
    void withdraw(uint64_t secret) noexcept;

private:
    void answer_request() noexcept;

    Descriptor socket_;
    Mutex mutex_;
    std::map<uint64_t, int> files_ GUARDED_BY(mutex_); // By secret.
    std::atomic<bool> stopping_ = false;
    std::optional<Thread> thread_;
};

// Fails if the server has died, or does not answer within `timeout`, unless that is zero.
Descriptor fetch_file(uint64_t server_name, uint64_t secret, Duration timeout);

} // namespace ofishim
