// The command line of bin/ofishim. Only this file includes CLI11, which is slow to compile.
#include "tool/commands.hpp"
#include "tool/installation.hpp"

#include <CLI/CLI.hpp>
#include <ofishim/status.h>

#include <cstdio>
#include <string_view>

namespace ofishim::tool {
namespace {

// What the parsed command line asks for.
struct Request {
    InfoOptions info;
    RunOptions run;
    CompareOptions compare;
    DoctorOptions doctor;
    PingOptions ping;
    ReportOptions report;
    std::function<int()> command;
};

CLI::App &add_command(CLI::App &app, Request &request, const char *name, const char *description,
                      std::function<int()> command)
{
    return *app.add_subcommand(name, description)
                ->callback([&request, command = std::move(command)] { request.command = command; });
}

void add_provider_option(CLI::App &command, std::string &provider)
{
    command.add_option("--provider", provider, "As OFISHIM_PROVIDER: tcp, cxi,verbs or ^psm3")
        ->type_name("NAMES");
}

void add_info(CLI::App &app, Request &request)
{
    CLI::App &command = add_command(app, request, "info",
                                    "Show the libfabric and the provider that a job would use",
                                    [&request] { return info(request.info); });
    add_provider_option(command, request.info.provider);
    command.add_flag("--json", request.info.json, "Print JSON instead of a table");
}

void add_run(CLI::App &app, Request &request)
{
    CLI::App &command =
        add_command(app, request, "run", "Run an unchanged program or script on ofishim",
                    [&request]() -> int { run(request.run); });
    add_provider_option(command, request.run.provider);
    command
        .add_option("--dropin", request.run.dropin,
                    "Put this drop-in on LD_LIBRARY_PATH, without looking at the program")
        ->transform(CLI::IsMember(dropin_names(), CLI::ignore_case));
    command.footer("The program and its arguments follow the options:\n"
                   "  mpirun -n 4 ofishim run [OPTIONS] -- PROGRAM [ARGUMENT...]\n"
                   "  ofishim run [OPTIONS] -- mpirun -n 4 PROGRAM [ARGUMENT...]");
}

void add_compare(CLI::App &app, Request &request)
{
    CompareOptions &options = request.compare;
    CLI::App &command = add_command(app, request, "compare",
                                    "Run a job with and without ofishim, and compare its answers",
                                    [&options] { return compare(options); });
    const auto add_list = [&](const char *name, Words &list, const char *type, const char *help) {
        return command.add_option(name, list, help)->type_name(type)->allow_extra_args(false);
    };
    add_list("--match", options.patterns, "PATTERN",
             "Compare the lines that this matches, as grep -E")
        ->required();
    command.add_flag("--only-matching", options.only_matching,
                     "Compare only the part of a line that matches, as grep -o");
    add_list("--input", options.inputs, "FILE", "Copy this file or folder to where the job runs");
    add_list("--output", options.outputs, "FILE",
             "Read this file of the job's, not what it prints");
    command.add_option("--stdin", options.standard_input, "Give the job this standard input")
        ->type_name("FILE");
    command.add_option("--tolerance", options.tolerance, "By how much two numbers may differ")
        ->capture_default_str()
        ->check(CLI::NonNegativeNumber);
    command
        .add_option("--relative-tolerance", options.relative_tolerance,
                    "And by what fraction of their size, beyond that")
        ->capture_default_str()
        ->check(CLI::NonNegativeNumber);
    command
        .add_option("--reference", options.reference,
                    "Take the run on its own runtime from an earlier comparison")
        ->type_name("FOLDER");
    add_provider_option(command, options.provider);
    command.add_flag("--json", options.json, "Print JSON instead of text");
    command.footer("The job follows the options:\n"
                   "  ofishim compare --match 'Total .* energy' -- mpirun -n 4 nwchem input.nw");
}

void add_doctor(CLI::App &app, Request &request)
{
    CLI::App &command = add_command(app, request, "doctor",
                                    "Check a program and this host, or under mpirun all hosts",
                                    [&request] { return doctor(request.doctor); });
    CLI::Option *program =
        command.add_option("program", request.doctor.program, "A program to read, but not to run")
            ->type_name("FILE");
    command.add_flag("--program-only", request.doctor.skip_machine, "Do not check this machine")
        ->needs(program);
    DoctorOptions &options = request.doctor;
    command.add_flag("--json", options.json, "Print JSON instead of text");
    command.add_flag("--strict", options.strict, "Exit with 3 if there is a warning");
    command.add_option("--partners", options.partners, "Other hosts to test each host's link with")
        ->capture_default_str()
        ->check(CLI::Range(1, 1'000'000));
    command.add_option("--timeout", options.timeout_seconds, "Seconds to wait for another host")
        ->capture_default_str()
        ->check(CLI::Range(1, 86'400));
}

void add_ping(CLI::App &app, Request &request)
{
    PingOptions &options = request.ping;
    CLI::App &command =
        add_command(app, request, "ping", "Test a link between two hosts, without MPI",
                    [&options] { return ping(options); });
    add_provider_option(command, options.provider);
    command
        .add_option("address", options.address, "The server's, or with --listen where to listen")
        ->type_name("HOST:PORT");
    CLI::Option *listen = command.add_flag("--listen", options.listen, "Be the server");
    command.add_flag("--once", options.once, "Stop serving after one client")->needs(listen);
    command.add_option("--count", options.count, "Echoes to ask for")
        ->capture_default_str()
        ->check(CLI::Range(1, 100'000'000))
        ->excludes(listen);
    command.add_option("--size", options.size, "Bytes in each, such as 64KiB")
        ->capture_default_str()
        ->transform(CLI::AsSizeValue(false).description(""))
        ->check(CLI::Range(size_t{0}, longest_ping))
        ->excludes(listen);
    command.add_option("--timeout", options.timeout_seconds, "Seconds to wait for the other side")
        ->capture_default_str()
        ->check(CLI::Range(1, 86'400));
}

void add_report(CLI::App &app, Request &request)
{
    CLI::App &command =
        add_command(app, request, "report", "Turn the statistics of a run into an HTML page",
                    [&request] { return report(request.report); });
    command
        .add_option("folder", request.report.path, "As in OFISHIM_STATS, or one of the run's files")
        ->required()
        ->type_name("FOLDER");
    command.add_option("--output", request.report.output, "Instead of FOLDER/ofishim-report.html")
        ->type_name("FILE");
}

// Where the program of `run` or `compare` starts. The parser must not see it or what follows.
int program_index(const CLI::App &command, int argc, char **argv)
{
    int index = 2;
    while (index < argc && argv[index][0] == '-' && std::string_view(argv[index]) != "--") {
        const CLI::Option *option = command.get_option_no_throw(argv[index]);
        index += option != nullptr && option->get_items_expected_min() > 0 ? 2 : 1;
    }
    return std::min(index, argc);
}

int dispatch(int argc, char **argv)
{
    CLI::App app("Global Arrays and other runtimes over any libfabric. See also: man ofishim",
                 "ofishim");
    app.set_version_flag("--version", std::string("ofishim ") + ofishim_version());
    app.require_subcommand(0, 1);
    Request request;
    add_info(app, request);
    add_run(app, request);
    add_compare(app, request);
    add_doctor(app, request);
    add_ping(app, request);
    add_command(app, request, "status", "Show what the ranks of your jobs on this host are doing",
                status);
    add_report(app, request);

    if (const std::string name = argc > 1 ? argv[1] : ""; name == "run" || name == "compare") {
        const int index = program_index(*app.get_subcommand(name), argc, argv);
        const bool separated = index < argc && std::string_view(argv[index]) == "--";
        request.run.command = request.compare.command = argv + index + (separated ? 1 : 0);
        argc = index;
    }
    try {
        app.parse(argc, argv);
    } catch (const CLI::ParseError &error) {
        return app.exit(error) == 0 ? 0 : usage_status;
    }
    if (request.command) return request.command();
    std::fputs(app.help().c_str(), stderr);
    return usage_status;
}

} // namespace
} // namespace ofishim::tool

int main(int argc, char **argv)
{
    using ofishim::tool::Exit;
    try {
        const int status = ofishim::tool::dispatch(argc, argv);
        if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
            throw std::runtime_error("cannot write to standard output");
        return status;
    } catch (const std::exception &error) {
        std::fprintf(stderr, "ofishim: %s\n", error.what());
        const auto *exit = dynamic_cast<const Exit *>(&error);
        return exit != nullptr ? exit->status() : 1;
    }
}
