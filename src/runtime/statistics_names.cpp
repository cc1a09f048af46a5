#include "runtime/statistics_names.hpp"

#include "base/random.hpp"
#include "base/text.hpp"

#include <cinttypes>
#include <cstdio>
#include <optional>
#include <sys/file.h>
#include <sys/stat.h>

namespace ofishim {
namespace {

using FileStatus = struct stat;

constexpr std::string_view json_ending = ".json";
constexpr int without_waiting = O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;

// A symbolic link is not followed.
std::optional<FileStatus> entry_at(const std::string &path)
{
    FileStatus status{};
    return lstat(path.c_str(), &status) == 0 ? std::optional(status) : std::nullopt;
}

// All ranks share such a path, and must not truncate the job's log behind it.
bool is_shared_stream(const std::string &path)
{
    return path == "/dev/stderr" || path == "/dev/stdout" || path == "/dev/tty" ||
           path.starts_with("/dev/fd/") || path.starts_with("/proc/self/fd/");
}

bool is_pipe_or_terminal(const FileStatus &status)
{
    return S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode);
}

// An empty file of the user's own, as mktemp leaves it.
bool is_made_to_be_filled(const FileStatus &status)
{
    return S_ISREG(status.st_mode) && status.st_size == 0 && status.st_nlink == 1 &&
           status.st_uid == geteuid();
}

// The name may have gone to another file since its caller looked, so the open one is checked.
int open_if(bool (*suits)(const FileStatus &), const std::string &path, int flags)
{
    const int file = open(path.c_str(), flags);
    FileStatus status{};
    if (file < 0 || (fstat(file, &status) == 0 && suits(status))) return file;
    close(file);
    errno = EEXIST;
    return -1;
}

// A context locks its file for as long as it is open. Closes one that another has, as if it
// existed.
int lock_for_us(int file)
{
    if (file < 0 || flock(file, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return file;
    close(file);
    errno = EEXIST;
    return -1;
}

bool is_in_use(const std::string &path)
{
    const int file = open_if([](const FileStatus &status) { return S_ISREG(status.st_mode); }, path,
                             without_waiting | O_NOFOLLOW);
    if (file < 0) return false;
    const int locked = lock_for_us(file);
    if (locked >= 0) close(locked);
    return locked < 0;
}

int create_new(const std::string &path)
{
    return lock_for_us(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE));
}

// False, after a warning, if it stays where it is.
bool set_aside(const std::string &path, const std::string &folder, const Log &log)
{
    mkdir(folder.c_str(), ACCESSPERMS);
    const int target = open_if([](const FileStatus &status) { return status.st_uid == geteuid(); },
                               folder, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    const bool moved =
        target >= 0 && (renameat(AT_FDCWD, path.c_str(), target, &path[path.rfind('/') + 1]) == 0 ||
                        errno == ENOENT);
    if (!moved) {
        log(OFISHIM_LOG_WARN, "OFISHIM_STATS: cannot move the earlier %s to %s: %s", path.c_str(),
            folder.c_str(), errno_text(errno).c_str());
    }
    if (target >= 0) close(target);
    return moved;
}

[[noreturn]] void fail_unwritable(const std::string &path)
{
    fail(OFISHIM_ERR_SETTING,
         "OFISHIM_STATS: cannot write %s: %s; give `on`, `off` or a writable path", path.c_str(),
         errno_text(errno).c_str());
}

} // namespace

StatisticsNames::StatisticsNames(const std::string &setting, const Group &group)
    : stem_(setting), rank_(group.rank()), size_(group.size())
{
    FileStatus status{};
    const bool folder =
        setting.ends_with('/') || (stat(setting.c_str(), &status) == 0 && S_ISDIR(status.st_mode));
    if (folder) stem_ += setting.ends_with('/') ? "stats.json" : "/stats.json";
    numbered_ = folder || (size_ > 1 && !is_shared_stream(setting));
    if (stem_.ends_with(json_ending)) ending_ = json_ending;
    stem_.resize(stem_.size() - ending_.size());
}

std::string StatisticsNames::path_of(int rank, const std::string &mark) const
{
    return stem_ + (numbered_ ? format(".%d", rank) : "") + mark + ending_;
}

// Only under the very name that the user gave, and only if no other user put it there.
bool StatisticsNames::is_stream() const
{
    if (numbered_) return false;
    const std::string path = path_of(rank_);
    if (is_shared_stream(path)) return true;
    const std::optional<FileStatus> entry = entry_at(path);
    FileStatus target{};
    return entry && (entry->st_uid == geteuid() || entry->st_uid == 0) &&
           stat(path.c_str(), &target) == 0 && is_pipe_or_terminal(target);
}

void StatisticsNames::require_writable() const
{
    const std::string path = path_of(rank_);
    const std::string folder = path.substr(0, path.rfind('/') + 1) + ".";
    const std::optional<FileStatus> entry = entry_at(path);
    const bool in_place = is_stream() || (entry && is_made_to_be_filled(*entry));
    if (access((in_place ? path : folder).c_str(), W_OK) != 0) fail_unwritable(path);
}

StatisticsNames::File StatisticsNames::claim(const std::string &job, const Log &log) const
{
    std::string path = path_of(rank_);
    if (is_stream()) return {path, {}};
    // Every rank comes to the same name without asking the others.
    const std::string folder = stem_ + ".before-" + job;
    // The earlier job may have had more ranks.
    for (int rank = rank_ + size_; numbered_; rank += size_) {
        const std::optional<FileStatus> extra = entry_at(path_of(rank));
        if (!extra || !S_ISREG(extra->st_mode) || !set_aside(path_of(rank), folder, log)) break;
    }

    int file = -1;
    const std::optional<FileStatus> entry = entry_at(path);
    if (entry && is_made_to_be_filled(*entry))
        file = lock_for_us(open_if(is_made_to_be_filled, path, without_waiting | O_NOFOLLOW));
    // Processes without a group are all rank 0, and must not displace each other.
    if (file < 0 && entry && !S_ISDIR(entry->st_mode) && !(size_ == 1 && is_in_use(path)))
        set_aside(path, folder, log);
    if (file < 0) file = create_new(path);
    if (file < 0 && errno == EEXIST) {
        const std::string taken =
            std::exchange(path, path_of(rank_, format("-%016" PRIx64, random_token())));
        log(size_ == 1 && is_in_use(taken) ? OFISHIM_LOG_INFO : OFISHIM_LOG_WARN,
            "OFISHIM_STATS: %s is taken, so the statistics go to %s", taken.c_str(), path.c_str());
        file = create_new(path);
    }
    if (file < 0) fail_unwritable(path);
    return {path, {file, "open the statistics"}};
}

int open_statistics_stream(const std::string &path)
{
    const int file = is_shared_stream(path) ? open(path.c_str(), without_waiting)
                                            : open_if(is_pipe_or_terminal, path, without_waiting);
    // Writes do wait, since a launcher may be slow to empty its pipe.
    if (file >= 0) fcntl(file, F_SETFL, O_APPEND);
    return file;
}

} // namespace ofishim
