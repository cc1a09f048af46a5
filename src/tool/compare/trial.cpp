#include "tool/compare/trial.hpp"

#include "tool/commands.hpp"
#include "tool/program/link_map.hpp"

#include <nlohmann/json.hpp>

#include <chrono>
#include <elf.h>
#include <fcntl.h>
#include <fstream>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

namespace ofishim::tool {
namespace {

namespace fs = std::filesystem;

bool lies_below_here(const fs::path &path)
{
    return path.is_relative() && *path.lexically_normal().begin() != "..";
}

// An input that lies below the working folder keeps its path there, and any other its name.
fs::path place_of(const fs::path &input)
{
    fs::path normal = input.lexically_normal();
    if (lies_below_here(input)) return normal;
    return normal.has_filename() ? normal.filename() : normal.parent_path().filename();
}

void require_input(const std::string &input)
{
    if (access(input.c_str(), R_OK) != 0) {
        throw Exit(usage_status,
                   "cannot read the input " + shell_quote(input) + ": " + errno_text(errno));
    }
}

// On some file systems every file may be executed.
bool is_program(const std::string &path)
{
    std::string start(SELFMAG, '\0');
    std::ifstream(path).read(start.data(), SELFMAG);
    return access(path.c_str(), X_OK) == 0 && (start == ELFMAG || start.starts_with("#!"));
}

std::string record_of(const fs::path &folder)
{
    return folder.string() + ".json";
}

int run_to_end(const Trial &trial, Words command, const fs::path &standard_input)
{
    std::vector<char *> arguments;
    for (std::string &word : command) arguments.push_back(word.data());
    arguments.push_back(nullptr);
    constexpr int fresh = O_WRONLY | O_CREAT | O_EXCL | O_APPEND;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, standard_input.c_str(), O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, trial.standard_output().c_str(),
                                     fresh, 0666);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, trial.standard_error().c_str(), fresh,
                                     0666);
    posix_spawn_file_actions_addchdir_np(&actions, trial.folder.c_str());
    setenv("PWD", fs::absolute(trial.folder).c_str(), 1);
    pid_t process = 0;
    const int error =
        posix_spawnp(&process, arguments[0], &actions, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) {
        throw Exit(usage_status,
                   "cannot run " + shell_quote(command[0]) + ": " + errno_text(error));
    }
    int outcome = 0;
    if (waitpid(process, &outcome, 0) < 0)
        throw std::system_error(errno, std::generic_category(), "cannot wait for the job");
    constexpr int first_signal_status = 128;
    return WIFEXITED(outcome) ? WEXITSTATUS(outcome) : first_signal_status + WTERMSIG(outcome);
}

} // namespace

// A file that the command names is copied, since the job may write to it. A program stays where it
// is, since it may find its libraries from there.
PortableJob::PortableJob(Words words, const Words &named_inputs, const std::string &input_stream)
    : command(std::move(words)), inputs(named_inputs.begin(), named_inputs.end()),
      standard_input(input_stream.empty() ? "/dev/null" : input_stream)
{
    for (const std::string &input : named_inputs) require_input(input);
    require_input(standard_input);
    for (std::string &word : command) {
        std::error_code no_such_file;
        if (fs::path(word).is_absolute() || !fs::is_regular_file(word, no_such_file)) continue;
        if (is_program(word)) {
            word = fs::absolute(find_program(word)).lexically_normal();
        } else {
            inputs.emplace_back(word);
            word = place_of(word);
        }
    }
}

Trial Trial::run(const fs::path &folder, const Words &launcher, const PortableJob &job)
{
    fs::create_directory(folder);
    for (const fs::path &input : job.inputs) {
        const fs::path copy = folder / place_of(input);
        if (fs::is_directory(input) && real_path(folder).starts_with(real_path(input) + "/"))
            throw Exit(usage_status, "the input " + shell_quote(input) +
                                         " holds the comparison's own folder: name its files");
        fs::create_directories(copy.parent_path());
        fs::copy(input, copy, fs::copy_options::recursive | fs::copy_options::skip_existing);
    }
    Words command = launcher;
    command.insert(command.end(), job.command.begin(), job.command.end());
    Trial trial{folder, 0, 0};
    const auto start = std::chrono::steady_clock::now();
    trial.status = run_to_end(trial, command, job.standard_input);
    trial.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    std::ofstream(record_of(folder))
        << nlohmann::json{{"status", trial.status}, {"seconds", trial.seconds}} << '\n';
    return trial;
}

Trial Trial::load(const fs::path &folder)
{
    try {
        const nlohmann::json record = nlohmann::json::parse(std::ifstream(record_of(folder)));
        return {folder, record.at("status"), record.at("seconds")};
    } catch (const nlohmann::json::exception &) {
        throw Exit(usage_status, shell_quote(record_of(folder)) +
                                     " is missing or damaged: give --reference the folder of an "
                                     "earlier comparison");
    }
}

} // namespace ofishim::tool
