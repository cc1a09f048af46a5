#include "runtime/statistics_file.hpp"

#include "base/backoff.hpp"
#include "base/text.hpp"

#include <cstdio>
#include <sys/stat.h>

namespace ofishim {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view ending = ".json";
// All ranks write to what may be one file system.
constexpr int writes_per_second = 1024;

// All ranks share such a path, and must not truncate the job's log behind it.
bool is_shared_stream(const std::string &path)
{
    return path == "/dev/stderr" || path == "/dev/stdout" || path == "/dev/tty" ||
           path.starts_with("/dev/fd/") || path.starts_with("/proc/self/fd/");
}

bool is_stream(const std::string &path)
{
    struct stat status {};
    return is_shared_stream(path) || (stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode));
}

// The files of a job. A folder gets "stats.RANK.json". In a job of several ranks, "run.json"
// becomes "run.RANK.json".
class FileNames {
public:
    FileNames(const std::string &setting, int size) : stem_(setting)
    {
        struct stat status {};
        const bool folder = setting.ends_with('/') ||
                            (stat(setting.c_str(), &status) == 0 && S_ISDIR(status.st_mode));
        if (folder) stem_ += setting.ends_with('/') ? "stats.json" : "/stats.json";
        numbered_ = folder || (size > 1 && !is_shared_stream(setting));
        if (stem_.ends_with(ending)) ending_ = ending;
        stem_.resize(stem_.size() - ending_.size());
    }

    [[nodiscard]] bool numbered() const noexcept { return numbered_; }
    [[nodiscard]] std::string of(int rank) const
    {
        return stem_ + (numbered_ ? format(".%d", rank) : "") + ending_;
    }
    // Every rank comes to the same name without asking the others.
    [[nodiscard]] std::string folder_for_earlier(const std::string &job) const
    {
        return stem_ + ".before-" + job;
    }

private:
    std::string stem_;
    std::string ending_;
    bool numbered_;
};

// False if there is no such file. An empty one was made to be written to, and so was a link.
bool set_aside(const std::string &path, const std::string &folder, const Log &log)
{
    struct stat status {};
    if (lstat(path.c_str(), &status) != 0) return false;
    if (!S_ISREG(status.st_mode) || status.st_size == 0) return true;
    mkdir(folder.c_str(), ACCESSPERMS);
    if (std::rename(path.c_str(), (folder + path.substr(path.rfind('/'))).c_str()) != 0 &&
        errno != ENOENT) {
        log(OFISHIM_LOG_WARN, "OFISHIM_STATS: cannot move the earlier %s to %s: %s", path.c_str(),
            folder.c_str(), errno_text(errno).c_str());
    }
    return true;
}

[[noreturn]] void fail_unwritable(const std::string &path)
{
    fail(OFISHIM_ERR_SETTING,
         "OFISHIM_STATS: cannot write %s: %s; give `on`, `off` or a writable path", path.c_str(),
         errno_text(errno).c_str());
}

} // namespace

void StatisticsFile::require_writable(const std::string &setting, const Group &group)
{
    if (setting.ends_with('/')) mkdir(setting.c_str(), ACCESSPERMS);
    const std::string file = FileNames(setting, group.size()).of(group.rank());
    const std::string folder = file.substr(0, file.rfind('/') + 1) + ".";
    if (access(access(file.c_str(), F_OK) == 0 ? file.c_str() : folder.c_str(), W_OK) != 0)
        fail_unwritable(file);
}

StatisticsFile::StatisticsFile(const std::string &setting, const Group &group,
                               const std::string &job, Log log,
                               std::function<std::string()> snapshot)
    : path_(FileNames(setting, group.size()).of(group.rank())), log_(log),
      snapshot_(std::move(snapshot))
{
    if (is_stream(path_)) return;
    // The earlier job may have had more ranks.
    const FileNames names(setting, group.size());
    for (int rank = group.rank();
         set_aside(names.of(rank), names.folder_for_earlier(job), log) && names.numbered();)
        rank += group.size();

    // It stays open, so that if a later job moves it aside, we follow it there.
    const int file = open(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, DEFFILEMODE);
    if (file < 0) fail_unwritable(path_);
    file_ = Descriptor(file, "open the statistics");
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
        log_(OFISHIM_LOG_WARN, "OFISHIM_STATS: cannot write %s: %s", path_.c_str(),
             errno_text(errno).c_str());
    }
    return false;
}

bool StatisticsFile::try_write(const std::string &text)
{
    if (file_.get() < 0) {
        FILE *stream = std::fopen(path_.c_str(), "ae");
        if (stream == nullptr) return false;
        const bool written = std::fputs(text.c_str(), stream) >= 0;
        return std::fclose(stream) == 0 && written;
    }
    // JSON may end in spaces, so a text that has shrunk needs no second step that a kill could
    // miss.
    struct stat status {};
    if (fstat(file_.get(), &status) != 0) return false;
    std::string whole = text;
    whole.resize(std::max(text.size(), static_cast<size_t>(status.st_size)), ' ');
    for (size_t done = 0; done < whole.size();) {
        const ssize_t written =
            pwrite(file_.get(), &whole[done], whole.size() - done, static_cast<off_t>(done));
        if (written < 0 && errno != EINTR) return false;
        done += static_cast<size_t>(std::max<ssize_t>(written, 0));
    }
    return true;
}

} // namespace ofishim
