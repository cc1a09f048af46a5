// Reads the JSON that OFISHIM_STATS writes. A file may be cut short, or be someone else's.
#include "tool/json.hpp"
#include "tool/report/profile.hpp"
#include "tool/text.hpp"

#include <bit>
#include <cstdio>
#include <fcntl.h>
#include <filesystem>
#include <memory>
#include <set>
#include <sys/stat.h>

namespace ofishim::tool {
namespace {

namespace fs = std::filesystem;

// A rank's file has a few kilobytes, and fewer kinds of row than these.
constexpr size_t longest_file = 1 << 20;
constexpr int deepest_value = 8;
constexpr size_t longest_name = 128;
constexpr size_t most_operations = 64;
constexpr size_t busiest_count = 10;
// Without a map of the traffic, the list is all that shows it. This is five for each of 256 ranks.
constexpr size_t busiest_count_without_map = 1280;

uint64_t number(const Json &object, const char *name, uint64_t limit = UINT64_MAX)
{
    const Json &value = object.at(name);
    if (!value.is_number_unsigned() || value.get<uint64_t>() > limit)
        throw std::runtime_error(format("its `%s` is out of range", name));
    return value.get<uint64_t>();
}

double real(const Json &object, const char *name)
{
    return static_cast<double>(number(object, name));
}

int below(int limit, const Json &object, const char *name)
{
    return static_cast<int>(number(object, name, static_cast<uint64_t>(limit) - 1));
}

std::string text(const Json &object, const char *name)
{
    const auto &value = object.at(name).get_ref<const std::string &>();
    if (value.size() > longest_name) throw std::runtime_error(format("its `%s` is too long", name));
    return printable(value);
}

// Another user may have put a pipe or a device in its place since the folder was listed.
std::string contents(const fs::path &file)
{
    const int descriptor = ::open(file.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (descriptor < 0) throw std::system_error(errno, std::generic_category());
    const auto close = [](FILE *stream) { (void)std::fclose(stream); };
    const std::unique_ptr<FILE, decltype(close)> stream(fdopen(descriptor, "r"), close);
    struct stat status {};
    if (!stream || fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode))
        throw std::runtime_error("it is not a file");
    const auto size = static_cast<size_t>(status.st_size);
    if (size > longest_file) throw std::runtime_error("it is too long");
    std::string bytes(size, '\0');
    bytes.resize(std::fread(bytes.data(), 1, size, stream.get()));
    return bytes;
}

Json parse(const fs::path &file)
{
    // The parser copies values by recursion.
    const auto limit_depth = [](int depth, Json::parse_event_t /*event*/, Json & /*value*/) {
        if (depth > deepest_value) throw std::runtime_error("it is nested too deeply");
        return true;
    };
    Json json = Json::parse(contents(file), limit_depth, false);
    if (json.is_discarded()) throw std::runtime_error("it is cut short, or is not JSON");
    if (!json.contains("job") || !json.contains("operations"))
        throw std::runtime_error("it holds no statistics");
    return json;
}

TimeSpent time_in(const Json &time)
{
    const double elapsed = real(time, "elapsed_microseconds");
    const double waiting = std::min(real(time, "waiting_microseconds"), elapsed);
    const double communicating =
        std::min(real(time, "communicating_microseconds"), elapsed - waiting);
    return {(elapsed - waiting - communicating) / 1e6, communicating / 1e6, waiting / 1e6};
}

struct RankFile {
    explicit RankFile(const fs::path &file)
    {
        const Json json = parse(file);
        const Json &job = json.at("job");
        profile.provider = text(job, "provider");
        profile.size = below(Profile::most_ranks + 1, job, "ranks");
        if (profile.size == 0) throw std::runtime_error("its job has no ranks");
        profile.host_count = below(profile.size + 1, job, "hosts");
        profile.ranks = {{below(profile.size, job, "rank"), {}, {}}};
        profile.calls_only = !job.contains("id") && !json.contains("time");
        read_calls(json);
        if (profile.calls_only) return;
        profile.job = text(job, "id");
        profile.program = text(job, "program");
        profile.ranks[0].host = text(job, "host");
        profile.ranks[0].time = time_in(json.at("time"));
        finished = text(job, "state") == "finished";
        if (json.contains("repeated_gets"))
            profile.bytes_spared = real(json.at("repeated_gets"), "bytes_spared");
        read_sizes(json);
        read_traffic(json);
    }

    void read_calls(const Json &json)
    {
        RankProfile &rank = profile.ranks[0];
        for (const Json &row : json.at("operations")) {
            const Volume volume{number(row, "calls"), real(row, "bytes"),
                                real(row, "microseconds") / 1e6};
            OperationProfile &operation = operation_in(row);
            operation += volume;
            operation.routes[text(row, "route")] += volume;
            rank.seconds_in_calls += volume.seconds;
        }
        for (const Json &row : json.at("busiest_peers")) {
            profile.busiest.push_back(
                {rank.rank, below(INT32_MAX, row, "peer"), real(row, "bytes")});
        }
    }

    void read_sizes(const Json &json)
    {
        for (const Json &row : json.at("sizes")) {
            const auto power = std::bit_width(std::max<uint64_t>(number(row, "up_to"), 1) - 1);
            operation_in(row).sizes[static_cast<int>(power)] +=
                {number(row, "calls"), real(row, "bytes")};
        }
    }

    OperationProfile &operation_in(const Json &row)
    {
        OperationProfile &operation = profile.operations[text(row, "operation")];
        if (profile.operations.size() > most_operations)
            throw std::runtime_error("it has too many operations");
        return operation;
    }

    void read_traffic(const Json &json)
    {
        const int rank = profile.ranks[0].rank;
        const int per_cell = profile.ranks_per_cell();
        for (const Json &row : json.at("traffic")) {
            const int peer = below(profile.size, row, "first_peer");
            profile.traffic[{rank / per_cell, peer / per_cell}] += real(row, "bytes");
        }
    }

    Profile profile;
    bool finished = true;
};

// The files of one job.
class Run {
public:
    void add(RankFile file, fs::file_time_type written)
    {
        written_ = std::max(written_, written);
        if (!seen_.insert(file.profile.ranks[0].rank).second) return;
        if (!file.finished) ++unfinished_;
        if (seen_.size() == 1) {
            profile_ = std::move(file.profile);
        } else {
            merge(file.profile);
        }
        std::vector<Flow> &busiest = profile_.busiest;
        std::ranges::sort(busiest, {}, [](const Flow &flow) {
            return std::tuple(-flow.bytes, flow.from, flow.to);
        });
        const size_t kept = profile_.calls_only ? busiest_count_without_map : busiest_count;
        busiest.resize(std::min(busiest.size(), kept));
    }

    // A job's name starts with its time. Release 1.0 gave none, so its runs count as the oldest.
    [[nodiscard]] std::pair<std::string, fs::file_time_type> age() const
    {
        return {profile_.job, written_};
    }

    Profile finish()
    {
        std::ranges::sort(profile_.ranks, {}, &RankProfile::rank);
        if (profile_.calls_only) {
            profile_.notices.emplace_back(
                "These statistics are from ofishim 1.0, which counted only one-sided calls, waits "
                "and flushes. It did not record the length of the run, the time spent computing or "
                "waiting for other ranks, the sizes of calls, or the names of the program and its "
                "hosts.");
        }
        if (unfinished_ != 0) {
            profile_.notices.push_back(
                "The job was killed, aborted or is still running: the figures of " +
                count_text(unfinished_, "rank") + " are those that were last saved.");
        }
        if (const size_t missing = static_cast<size_t>(profile_.size) - seen_.size();
            missing != 0) {
            int first = 0;
            while (seen_.contains(first)) ++first;
            profile_.notices.push_back(
                format("There is no file for %s, starting with rank %d. If each host wrote to a "
                       "folder of its own, copy the files together.",
                       count_text(missing, "rank").c_str(), first));
        }
        return std::move(profile_);
    }

private:
    void merge(const Profile &part)
    {
        profile_.ranks.push_back(part.ranks[0]);
        profile_.bytes_spared += part.bytes_spared;
        for (const auto &[name, from] : part.operations) {
            OperationProfile &to = profile_.operations[name];
            to += from;
            for (const auto &[route, volume] : from.routes) to.routes[route] += volume;
            for (const auto &[power, volume] : from.sizes) to.sizes[power] += volume;
        }
        for (const auto &[cell, bytes] : part.traffic) profile_.traffic[cell] += bytes;
        profile_.busiest.insert(profile_.busiest.end(), part.busiest.begin(), part.busiest.end());
    }

    Profile profile_;
    std::set<int> seen_;
    uint64_t unfinished_ = 0;
    fs::file_time_type written_ = fs::file_time_type::min();
};

std::string complaint(const fs::path &file, const std::exception &error)
{
    const bool of_json = dynamic_cast<const Json::exception *>(&error) != nullptr;
    return printable(file.filename().native() + ": " +
                     (of_json ? "a field is missing or has the wrong type" : error.what()));
}

// Those that end in ".json", or that are named like `chosen` up to its last dot.
std::set<fs::path> candidates(const fs::path &folder, const fs::path &chosen)
{
    std::set<fs::path> files;
    std::error_code error;
    for (const fs::directory_entry &entry : fs::directory_iterator(folder, error)) {
        const fs::path &file = entry.path();
        const bool alike = !chosen.empty() && file.stem() == chosen.stem();
        std::error_code unreachable;
        if ((alike || file.extension() == ".json") && entry.is_regular_file(unreachable))
            files.insert(file);
    }
    if (error) throw std::system_error(error, "cannot read " + printable(folder.native()));
    return files;
}

// What the files of a run have in common. Without a job's name, that is their own, less the rank.
std::string run_name(const fs::path &file, const Profile &profile)
{
    if (!profile.calls_only) return profile.job;
    std::string name = file.filename();
    const std::string number = format(".%d", profile.ranks[0].rank);
    if (const size_t at = name.rfind(number); at != std::string::npos)
        name.erase(at, number.size());
    return name;
}

} // namespace

Profile read_profile(const std::string &path)
{
    using Key = std::pair<std::string, int>;
    std::error_code ignored;
    const fs::path chosen = fs::is_regular_file(path, ignored) ? fs::absolute(path) : fs::path();
    std::optional<Key> wanted;
    std::map<Key, Run> runs;
    std::vector<std::string> complaints;
    for (const fs::path &file :
         candidates(chosen.empty() ? fs::path(path) : chosen.parent_path(), chosen)) {
        try {
            RankFile rank(file);
            const Key key{run_name(file, rank.profile), rank.profile.size};
            if (file == chosen) wanted = key;
            runs[key].add(std::move(rank), fs::last_write_time(file, ignored));
        } catch (const std::exception &error) {
            if (file == chosen) throw std::runtime_error("cannot use " + complaint(file, error));
            complaints.push_back(complaint(file, error));
        }
    }
    if (runs.empty()) {
        throw std::runtime_error(printable(path) + " holds no statistics" +
                                 (complaints.empty() ? "" : " (" + complaints[0] + ")") +
                                 "; run the job with OFISHIM_STATS set to the folder's name");
    }
    const auto latest =
        std::ranges::max_element(runs, {}, [](const auto &run) { return run.second.age(); });
    Profile profile = (wanted ? runs.at(*wanted) : latest->second).finish();
    if (!wanted && runs.size() > 1) {
        profile.notices.push_back(format(
            "This is the latest of %zu jobs in the folder. For another, name one of its files.",
            runs.size()));
    }
    if (!complaints.empty()) {
        profile.notices.push_back("This leaves out " + count_text(complaints.size(), "file") +
                                  (complaints.size() == 1 ? ", " : ", such as ") + complaints[0] +
                                  ".");
    }
    return profile;
}

} // namespace ofishim::tool
