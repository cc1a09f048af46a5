// The file of one rank's statistics. It is rewritten now and then, so that it outlives a rank that
// is killed, and it never takes the place of an earlier job's.
#pragma once

#include "base/mutex.hpp"
#include "base/thread.hpp"
#include "runtime/statistics_names.hpp"

#include <future>
#include <optional>
#include <string>

namespace ofishim {

class StatisticsFile {
public:
    // It first makes a folder that the setting asks for.
    static void require_writable(const std::string &setting, const Group &group);

    // `snapshot` gives the text so far, on a thread of this object's own.
    StatisticsFile(const std::string &setting, const Group &group, const std::string &job, Log log,
                   std::function<std::string()> snapshot);
    ~StatisticsFile() { stop_snapshots(); }

    void stop_snapshots() noexcept;
    // False, after a warning, if it cannot be written.
    bool write(const std::string &text);

private:
    void write_snapshots(Duration shortest_interval) noexcept;
    bool try_write(const std::string &text) REQUIRES(mutex_);

    // It stays open, so that if a later job moves it aside, we follow it there.
    const StatisticsNames::File file_;
    const Log log_;
    const std::function<std::string()> snapshot_;
    Mutex mutex_;
    bool warned_ GUARDED_BY(mutex_) = false;
    std::promise<void> stop_;
    std::future<void> stopped_ = stop_.get_future();
    std::optional<Thread> thread_;
};

} // namespace ofishim
