#include "runtime/statistics_file.hpp"

#include "base/backoff.hpp"
#include "base/text.hpp"

#include <cstdio>
#include <sys/stat.h>

namespace ofishim {
namespace {

using namespace std::chrono_literals;

// All ranks write to what may be one file system.
constexpr int writes_per_second = 1024;

} // namespace

void StatisticsFile::require_writable(const std::string &setting, const Group &group)
{
    if (setting.ends_with('/')) mkdir(setting.c_str(), ACCESSPERMS);
    StatisticsNames(setting, group).require_writable();
}

StatisticsFile::StatisticsFile(const std::string &setting, const Group &group,
                               const std::string &job, Log log,
                               std::function<std::string()> snapshot)
    : file_(StatisticsNames(setting, group).claim(job, log)), log_(log),
      snapshot_(std::move(snapshot))
{
    if (file_.descriptor.get() < 0) return;
    write(snapshot_());
    const Duration shortest = 1s * (1 + group.size() / writes_per_second);
    thread_.emplace("ofishim-stats", [this, shortest] { write_snapshots(shortest); });
}

void StatisticsFile::write_snapshots(Duration shortest_interval) noexcept
{
    const Backoff intervals{20, shortest_interval, std::max<Duration>(shortest_interval, 60s)};
    const Instant start = Clock::now();
    while (stopped_.wait_for(intervals.pause_after(Clock::now() - start)) !=
           std::future_status::ready) {
        try {
            write(snapshot_());
        } catch (const std::bad_alloc &) {
            // The file keeps the last snapshot.
        }
    }
}

void StatisticsFile::stop_snapshots() noexcept
{
    if (thread_) stop_.set_value();
    thread_.reset();
}

bool StatisticsFile::write(const std::string &text)
{
    const Lock lock(mutex_);
    if (try_write(text)) return true;
    if (!std::exchange(warned_, true)) {
        log_(OFISHIM_LOG_WARN, "OFISHIM_STATS: cannot write %s: %s", file_.path.c_str(),
             errno_text(errno).c_str());
    }
    return false;
}

bool StatisticsFile::try_write(const std::string &text)
{
    const int file = file_.descriptor.get();
    if (file < 0) {
        const int stream = open_statistics_stream(file_.path);
        if (stream < 0) return false;
        const bool written = dprintf(stream, "%s", text.c_str()) >= 0;
        return close(stream) == 0 && written;
    }
    // JSON may end in spaces, so a text that has shrunk needs no second step that a kill could
    // miss.
    struct stat status {};
    if (fstat(file, &status) != 0) return false;
    std::string whole = text;
    whole.resize(std::max(text.size(), static_cast<size_t>(status.st_size)), ' ');
    for (size_t done = 0; done < whole.size();) {
        const ssize_t written =
            pwrite(file, &whole[done], whole.size() - done, static_cast<off_t>(done));
        if (written < 0 && errno != EINTR) return false;
        done += static_cast<size_t>(std::max<ssize_t>(written, 0));
    }
    return true;
}

} // namespace ofishim
