// The file of one rank's statistics. It is rewritten now and then, so that it outlives a rank that
// is killed, and it never takes the place of an earlier job's.
#pragma once

#include "base/descriptor.hpp"
#include "base/group.hpp"
#include "base/log.hpp"
#include "base/mutex.hpp"
#include "base/thread.hpp"

#include <future>
#include <optional>
#include <string>

namespace ofishim {

class StatisticsFile {
public:
    // So that a mistyped path stops a job at its start, and does not lose its figures at the end.
    static void require_writable(const std::string &setting, const Group &group);

    // `snapshot` gives the text so far, on a thread of this object's own.
    StatisticsFile(const std::string &setting, const Group &group, const std::string &job, Log log,
                   std::function<std::string()> snapshot);
    StatisticsFile(const StatisticsFile &) = delete;
    StatisticsFile &operator=(const StatisticsFile &) = delete;
    ~StatisticsFile() { stop_snapshots(); }

    void stop_snapshots() noexcept;
    // False, after a warning, if it cannot be written.
    bool write(const std::string &text);

private:
    void write_snapshots(Duration shortest_interval) noexcept;
    bool try_write(const std::string &text) REQUIRES(mutex_);

    const std::string path_;
    const Log log_;
    const std::function<std::string()> snapshot_;
    Mutex mutex_;
    Descriptor file_; // None for a stream, which is opened to append to it.
    bool warned_ GUARDED_BY(mutex_) = false;
    std::promise<void> stop_;
    std::future<void> stopped_ = stop_.get_future();
    std::optional<Thread> thread_;
};

} // namespace ofishim
