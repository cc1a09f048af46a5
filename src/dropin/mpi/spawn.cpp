// The MPI functions that start workers. The launcher starts those, and gives them nothing of this
// process's environment, so each command is put behind `ofishim run` with this rank's settings.
#include "dropin/launch.hpp"
#include "dropin/mpi/failure.hpp"
#include "dropin/mpi/family.hpp"
#include "dropin/mpi/info.hpp"

extern "C" {
#include "preload/executable.h"
}

#include <algorithm>
#include <atomic>
#include <dlfcn.h>
#include <filesystem>
#include <list>
#include <sstream>
#include <unistd.h>
#include <vector>

namespace ofishim::mpi {
namespace {

namespace fs = std::filesystem;

// Empty if it is missing. This file is in LIBDIR/ofishim/MPI.
std::string path_of_tool()
{
    Dl_info place{};
    dladdr(&original, &place);
    std::array<char, PATH_MAX> path{};
    return find_tool((fs::path(place.dli_fname).parent_path() / "..").c_str(), path.data())
               ? path.data()
               : "";
}

// The command as `ofishim run` will find it, or empty. The launchers look in more places than PATH.
std::string locate(const std::string &command, MPI_Info info)
{
    std::error_code ignored;
    const fs::path folder = fs::current_path(ignored) / hint(info, "wdir");
    if (command.find('/') != std::string::npos)
        return is_executable((folder / command).c_str()) ? command : "";
    const char *path = std::getenv("PATH"); // NOLINT(concurrency-mt-unsafe)
    std::istringstream places(hint(info, "path") + ":" + (path != nullptr ? path : "") + ":.");
    for (std::string place; std::getline(places, place, ':');) {
        const fs::path file = folder / place / command;
        if (!place.empty() && is_executable(file.c_str())) return file;
    }
    return {};
}

// Workers would take their parents' files of statistics for an earlier job's, so they get a name of
// their own: run.spawn-PID-N.json for run.json.
std::string statistics_of_workers()
{
    static std::atomic<int> spawns = 0;
    std::string text = setting("OFISHIM_STATS");
    fs::path path = text;
    std::error_code ignored;
    const bool is_folder = text.ends_with('/') || fs::is_directory(path, ignored);
    const bool is_switch =
        !is_folder && text.find('/') == std::string::npos && path.extension().string().size() <= 1;
    if (is_switch || text.starts_with("/dev/std") || text.starts_with("/dev/fd/") ||
        text.starts_with("/proc/") || fs::is_other(path, ignored))
        return text;
    if (is_folder) path /= "stats.json";
    const std::string mark = ".spawn-" + std::to_string(getpid()) + "-" + std::to_string(++spawns);
    return fs::absolute(path.replace_extension(mark + path.extension().string()), ignored);
}

// This rank's OFISHIM_ variables, each as NAME=VALUE, for the workers of one spawn.
std::vector<std::string> settings_of_workers()
{
    std::vector<std::string> settings;
    for (char **variable = environ; *variable != nullptr; ++variable) {
        const std::string_view entry = *variable;
        if (entry.starts_with("OFISHIM_STATS="))
            settings.push_back("OFISHIM_STATS=" + statistics_of_workers());
        else if (entry.starts_with("OFISHIM_"))
            settings.emplace_back(entry);
    }
    return settings;
}

// One command of a spawn, with its arguments. One that is not found here is left as it is, so that
// the MPI finds it on another host or gives its own error. So is one that Open MPI is to copy.
class Command {
public:
    Command(const char *command, char **arguments, MPI_Info info,
            const std::vector<std::string> &settings)
    {
        const std::string found = locate(command, info);
        const std::string tool = path_of_tool();
        if (found.empty() || tool.empty() || !hint(info, "ompi_preload_binary").empty()) {
            words_ = {command};
        } else {
            words_ = {"/usr/bin/env"};
            // Open MPI gives workers the variables of this hint, one on each line.
            const std::string given = "\n" + (is_open_mpi() ? hint(info, "env") : "");
            for (const std::string &setting : settings) {
                if (given.find("\n" + setting.substr(0, setting.find('=') + 1)) ==
                    std::string::npos)
                    words_.push_back(setting);
            }
            words_.insert(words_.end(), {tool, "run", "--", found});
        }
        for (; arguments != MPI_ARGV_NULL && *arguments != nullptr; ++arguments)
            words_.emplace_back(*arguments);
        for (std::string &word : words_) pointers_.push_back(word.data());
        pointers_.push_back(nullptr);
    }

    char *program() noexcept { return pointers_.front(); }
    char **arguments() noexcept { return pointers_.data() + 1; }

private:
    std::vector<std::string> words_;
    std::vector<char *> pointers_;
};

// The commands mean nothing on any other rank.
bool is_root(int root, MPI_Comm comm)
{
    int rank = 0;
    return comm != MPI_COMM_NULL && PMPI_Comm_rank(comm, &rank) == MPI_SUCCESS && rank == root;
}

} // namespace

int Comm_spawn(const char *command, char **arguments, int count, MPI_Info info, int root,
               MPI_Comm comm, MPI_Comm *workers, int *errors)
{
    if (!is_root(root, comm) || command == nullptr)
        return original.Comm_spawn(command, arguments, count, info, root, comm, workers, errors);
    try {
        Command served(command, arguments, info, settings_of_workers());
        return original.Comm_spawn(served.program(), served.arguments(), count, info, root, comm,
                                   workers, errors);
    } catch (...) {
        return raise_on_communicator(__func__, comm);
    }
}

int Comm_spawn_multiple(int kinds, char **commands, char ***arguments, const int *counts,
                        const MPI_Info *infos, int root, MPI_Comm comm, MPI_Comm *workers,
                        int *errors)
{
    if (!is_root(root, comm) || kinds <= 0 || commands == nullptr || infos == nullptr ||
        std::count(commands, commands + kinds, nullptr) != 0) {
        return original.Comm_spawn_multiple(kinds, commands, arguments, counts, infos, root, comm,
                                            workers, errors);
    }
    try {
        const std::vector<std::string> settings = settings_of_workers();
        std::list<Command> served;
        std::vector<char *> programs;
        std::vector<char **> lists;
        for (int kind = 0; kind < kinds; ++kind) {
            char **given = arguments == MPI_ARGVS_NULL ? MPI_ARGV_NULL : arguments[kind];
            Command &command = served.emplace_back(commands[kind], given, infos[kind], settings);
            programs.push_back(command.program());
            lists.push_back(command.arguments());
        }
        return original.Comm_spawn_multiple(kinds, programs.data(), lists.data(), counts, infos,
                                            root, comm, workers, errors);
    } catch (...) {
        return raise_on_communicator(__func__, comm);
    }
}

} // namespace ofishim::mpi
