// ofishim run: become the program, with all that it and its descendants need to run on ofishim.
#include "tool/commands.hpp"
#include "tool/installation.hpp"
#include "tool/plan.hpp"

#include <cstdlib>
#include <iostream>
#include <system_error>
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

void warn(const std::string &path, const char *text)
{
    if (launcher_rank() <= 0)
        std::cerr << "ofishim: warning: " << shell_quote(path) << ' ' << text << '\n';
}

// The command's files do not show every libfabric that it will start or load.
void apply_choice_of_network(Plan &plan, const RunOptions &options, const std::string &path)
{
    const bool chosen = !options.provider.empty() || !environment("OFISHIM_PROVIDER").empty() ||
                        !environment("OFISHIM_INTERFACE").empty();
    if (!chosen || plan.reads_settings) return;
    plan.force_libfabric_drop_in();
    if (plan.holds_libfabric)
        warn(path,
             "has libfabric linked into it, where the choice of provider and interface cannot "
             "reach; set FI_PROVIDER, or link it with ofishim-fabric-static");
}

// It goes last, so that the user's own libraries keep their place.
void add_preloaded_library(Plan &plan)
{
    const std::string folder = library_folder() + "/ofishim";
    std::string library = folder + "/" PRELOAD_NAME;
    if (access(library.c_str(), R_OK) != 0)
        plan.findings.push_back({Verdict::fault, library + " is missing", "install ofishim again"});
    // LD_PRELOAD has no way to quote these.
    if (folder.find_first_of(" :") != std::string::npos) {
        plan.search_first(folder);
        library = PRELOAD_NAME;
    }
    std::string &list = plan.search.preload;
    if (list.find(PRELOAD_NAME) == std::string::npos) list += (list.empty() ? "" : ":") + library;
}

// AddressSanitizer stops a program unless its own library is the first, and we do not disturb it.
void placate_sanitizer()
{
    const std::string theirs = environment("ASAN_OPTIONS");
    if (theirs.find("verify_asan_link_order") == std::string::npos)
        set_variable("ASAN_OPTIONS", "verify_asan_link_order=0:" + theirs);
}

std::string locate(const char *command)
{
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
    Plan plan =
        options.dropin.empty() ? plan_for(path, Purpose::run) : plan_with(path, options.dropin);
    apply_choice_of_network(plan, options, path);
    add_preloaded_library(plan);
    if (has_fault(plan.findings)) refuse(path, plan.findings);
    if (gains_privilege(path.c_str()))
        warn(path, "is setuid or setgid, so what it starts will not run on ofishim; put "
                   "`ofishim run` after it");

    placate_sanitizer();
    set_variable("LD_LIBRARY_PATH", plan.search.library_path);
    set_variable("LD_PRELOAD", plan.search.preload);
    set_variable("OFISHIM_PROVIDER", options.provider);
    execvp(path.c_str(), options.command);
    const std::string reason = std::generic_category().message(errno);
    throw Exit(cannot_execute_status, "cannot run " + shell_quote(path) + ": " + reason);
}

} // namespace ofishim::tool
