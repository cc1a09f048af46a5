#include "tool/status/live_ranks.hpp"

#include "tool/text.hpp"

#include <cstring>
#include <fcntl.h>
#include <filesystem>
#include <fstream>
#include <sys/stat.h>
#include <unistd.h>

namespace ofishim::tool {
namespace {

namespace fs = std::filesystem;

// Processes come and go meanwhile, so a failure only ends the list.
std::vector<fs::path> numbered_entries(const fs::path &folder)
{
    std::vector<fs::path> entries;
    std::error_code error;
    for (fs::directory_iterator at(folder, error); !error && at != end(at); at.increment(error)) {
        if (at->path().filename().native().find_first_not_of("0123456789") == std::string::npos)
            entries.push_back(at->path());
    }
    return entries;
}

struct Process {
    explicit Process(const fs::path &folder) : id(std::stoi(folder.filename())), own_id(id)
    {
        std::ifstream status(folder / "status");
        for (std::string line; std::getline(status, line);) {
            constexpr std::string_view state_key = "State:\t";
            if (line.starts_with(state_key)) state = line[state_key.size()];
            if (line.starts_with("NSpid:")) own_id = std::stoi(line.substr(line.rfind('\t')));
        }
    }

    int id;
    int own_id; // Inside its container.
    char state = '?';
};

bool is_ours(const fs::path &process)
{
    struct stat status {};
    return stat(process.c_str(), &status) == 0 && status.st_uid == geteuid();
}

bool is_status_file(const fs::path &descriptor)
{
    static const std::string name = std::string("/memfd:") + StatusRecord::file_name + " (deleted)";
    std::error_code error;
    return fs::read_symlink(descriptor, error).native() == name;
}

// The format stays zero if it cannot be read.
void read_record(const fs::path &descriptor, StatusRecord &record)
{
    // The number may have gone to another kind of file since we looked.
    const int file = open(descriptor.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (file < 0) return;
    if (pread(file, &record, sizeof record, 0) < 0 || !is_status_file(descriptor))
        record.format = 0;
    close(file);
}

std::string text_of(const StatusRecord::Name &name)
{
    return printable({name.data(), strnlen(name.data(), name.size())});
}

LiveRank rank_in(const StatusRecord &record, const Process &process)
{
    const std::optional<CurrentWait> wait = record.longest_wait();
    const bool named = wait && wait->peer == record.named_peer;
    return {.process = process.id,
            .state = process.state,
            .rank = record.rank,
            .size = record.size,
            .host_count = record.host_count,
            .job = text_of(record.job),
            .program = text_of(record.program),
            .host = text_of(record.host),
            .opened_at = record.opened_at,
            .computing_since = record.computing_since(),
            .ticked_at = record.ticked_at,
            .wait = wait,
            .awaited_host = named ? text_of(record.named_host) : ""};
}

} // namespace

LiveRanks find_live_ranks()
{
    if (!fs::exists("/proc/self/fd"))
        throw std::runtime_error("jobs are found through /proc, which is not mounted");
    LiveRanks found;
    for (const fs::path &folder : numbered_entries("/proc")) {
        if (!is_ours(folder)) continue;
        for (const fs::path &descriptor : numbered_entries(folder / "fd")) {
            if (!is_status_file(descriptor)) continue;
            StatusRecord record{};
            read_record(descriptor, record);
            const Process process(folder);
            if (record.format == StatusRecord::current_format) {
                if (record.process == process.own_id)
                    found.ranks.push_back(rank_in(record, process));
            } else if (record.format != 0) {
                found.of_other_releases.push_back(process.id);
            }
        }
    }
    return found;
}

} // namespace ofishim::tool
