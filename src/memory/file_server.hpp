// Hands this rank's memory files to the other ranks of its host, over an abstract socket, from a
// thread that sleeps otherwise. It needs neither ptrace nor a name in any file system.
#pragma once

#include "base/descriptor.hpp"
#include "base/thread.hpp"

#include <atomic>
#include <map>
#include <mutex>
#include <optional>

namespace ofishim {

class FileServer {
public:
    // `name` is public. `life` is a robust mutex that the thread holds for as long as it runs.
    FileServer(uint64_t name, pthread_mutex_t &life);
    FileServer(const FileServer &) = delete;
    FileServer &operator=(const FileServer &) = delete;
    ~FileServer();

    // `secret` is random and known only to the job.
    void offer(uint64_t secret, const Descriptor &file);
    void withdraw(uint64_t secret) noexcept;

private:
    void serve() noexcept;
    void answer(int client) noexcept;

    Descriptor socket_;
    std::mutex mutex_;
    std::map<uint64_t, int> offered_;
    std::atomic<bool> stopping_ = false;
    std::optional<Thread> thread_;
};

Descriptor fetch_file(uint64_t server_name, uint64_t secret);

} // namespace ofishim
