// ofishim run: become the program, with all that it and its descendants need to run on ofishim.
#include "tool/commands.hpp"
#include "tool/program/plan.hpp"

#include <cstdlib>
#include <cstring>
#include <iostream>
#include <unistd.h>

namespace ofishim::tool {
namespace {

// As env(1) has them, apart from any status of the program's own.
constexpr int cannot_execute_status = 126;
constexpr int not_found_status = 127;

void set_variable(const char *name, const std::string &value)
{
    if (!value.empty() && setenv(name, value.c_str(), 1) != 0) throw std::bad_alloc();
}

// Running on without the drop-in would spend a job's time on the runtime that it meant to leave.
[[noreturn]] void refuse(const std::string &path, const Findings &findings)
{
    std::string text = "no drop-in can take effect for " + shell_quote(path) + "\n";
    for (const Finding &finding : findings) text += to_text(finding);
    text.pop_back();
    refuse_without_mpi(text.c_str());
}

// AddressSanitizer stops a program unless its own library is the first. That guards its malloc,
// which the preloaded library does not replace.
void allow_preload_before_asan()
{
    const std::string theirs = environment("ASAN_OPTIONS");
    if (theirs.find("verify_asan_link_order") == std::string::npos)
        set_variable("ASAN_OPTIONS", "verify_asan_link_order=0:" + theirs);
}

[[noreturn]] void cannot_run(const std::string &path, const std::string &cause)
{
    throw Exit(cannot_execute_status, "cannot run " + shell_quote(path) + ": " + cause);
}

std::string locate(const char *command)
{
    // Open MPI 4 leaves its --path to the agent that starts a rank.
    for (const std::string &folder : split(environment("OMPI_exec_path"), ":")) {
        std::string path = folder + "/" + command;
        if (base_name(command) == command && is_executable(path.c_str())) return path;
    }
    try {
        return find_program(command);
    } catch (const BadFile &error) {
        throw Exit(not_found_status, error.what());
    }
}

} // namespace

void run(const RunOptions &options)
{
    if (options.command == nullptr || options.command[0] == nullptr)
        throw Exit(usage_status,
                   "run needs a program: ofishim run [OPTIONS] -- PROGRAM [ARGUMENT...]");
    const std::string path = locate(options.command[0]);
    if (!is_executable(path.c_str())) cannot_run(path, std::strerror(EACCES));
    unsetenv("OMPI_exec_path"); // It was for this program, and not for those that it starts.
    accept_forwarded_settings();
    set_variable(FORWARDED_DROP_IN, options.dropin);
    const Plan plan = plan_for(path, environment(FORWARDED_DROP_IN), options.provider);
    if (!plan.obstacle_to_start.empty()) cannot_run(path, plan.obstacle_to_start);
    if (has_fault(plan.findings)) refuse(path, plan.findings);
    if (launcher_rank() <= 0) {
        for (const std::string &warning : plan.warnings)
            std::cerr << "ofishim: warning: " << shell_quote(path) << ' ' << warning << '\n';
    }

    allow_preload_before_asan();
    if (plan.search.library_path.empty()) unsetenv("LD_LIBRARY_PATH");
    set_variable("LD_LIBRARY_PATH", plan.search.library_path);
    set_variable("LD_PRELOAD", plan.search.preload);
    set_variable("OFISHIM_PROVIDER", options.provider);
    execvp(path.c_str(), options.command);
    cannot_run(path, std::strerror(errno));
}

} // namespace ofishim::tool
