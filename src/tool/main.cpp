// The command line of bin/ofishim. Only this file includes CLI11, which is slow to compile.
#include "tool/commands.hpp"
#include "tool/installation.hpp"

#include <CLI/CLI.hpp>
#include <ofishim/status.h>

#include <cstdio>
#include <string_view>

namespace ofishim::tool {
namespace {

void add_provider_option(CLI::App &command, std::string &provider)
{
    command.add_option("--provider", provider, "As OFISHIM_PROVIDER: tcp, cxi,verbs or ^psm3")
        ->type_name("NAMES");
}

void add_timeout_option(CLI::App &command, int &seconds, const char *help)
{
    command.add_option("--timeout", seconds, help)
        ->capture_default_str()
        ->check(CLI::Range(1, 86'400));
}

void add_info(CLI::App &app, InfoOptions &options)
{
    CLI::App &command =
        *app.add_subcommand("info", "Show the libfabric and the provider that a job would use");
    add_provider_option(command, options.provider);
    command.add_flag("--json", options.json, "Print JSON instead of a table");
}

void add_run(CLI::App &app, RunOptions &options)
{
    CLI::App &command = *app.add_subcommand("run", "Run an unchanged program or script on ofishim");
    add_provider_option(command, options.provider);
    command
        .add_option("--dropin", options.dropin,
                    "Put this drop-in on LD_LIBRARY_PATH, without looking at the program")
        ->transform(CLI::IsMember(dropin_names(), CLI::ignore_case));
    command.footer("The program and its arguments follow the options:\n"
                   "  mpirun -n 4 ofishim run [OPTIONS] -- PROGRAM [ARGUMENT...]\n"
                   "  ofishim run [OPTIONS] -- mpirun -n 4 PROGRAM [ARGUMENT...]");
}

void add_compare(CLI::App &app, CompareOptions &options)
{
    CLI::App &command = *app.add_subcommand(
        "compare", "Run a job with and without ofishim, and compare its answers");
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

void add_doctor(CLI::App &app, DoctorOptions &options)
{
    CLI::App &command =
        *app.add_subcommand("doctor", "Check a program and this host, or under mpirun all hosts");
    CLI::Option *program =
        command.add_option("program", options.program, "A program to read, but not to run")
            ->type_name("FILE");
    command.add_flag("--program-only", options.skip_machine, "Do not check this machine")
        ->needs(program);
    command.add_flag("--json", options.json, "Print JSON instead of text");
    command.add_flag("--strict", options.strict, "Exit with 3 if there is a warning");
    command.add_option("--partners", options.partners, "Other hosts to test each host's link with")
        ->capture_default_str()
        ->check(CLI::Range(1, 1'000'000));
    add_timeout_option(command, options.timeout_seconds, "Seconds to wait for another host");
}

void add_ping(CLI::App &app, PingOptions &options)
{
    CLI::App &command = *app.add_subcommand("ping", "Test a link between two hosts, without MPI");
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
    add_timeout_option(command, options.timeout_seconds, "Seconds to wait for the other side");
}

void add_report(CLI::App &app, ReportOptions &options)
{
    CLI::App &command =
        *app.add_subcommand("report", "Turn the statistics of a run into an HTML page");
    command.add_option("folder", options.path, "As in OFISHIM_STATS, or one of the run's files")
        ->required()
        ->type_name("FOLDER");
    command.add_option("--output", options.output, "Instead of FOLDER/ofishim-report.html")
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
    InfoOptions info_options;
    RunOptions run_options;
    CompareOptions compare_options;
    DoctorOptions doctor_options;
    PingOptions ping_options;
    ReportOptions report_options;
    add_info(app, info_options);
    add_run(app, run_options);
    add_compare(app, compare_options);
    add_doctor(app, doctor_options);
    add_ping(app, ping_options);
    app.add_subcommand("status", "Show what the ranks of your jobs on this host are doing");
    add_report(app, report_options);

    if (const std::string name = argc > 1 ? argv[1] : ""; name == "run" || name == "compare") {
        const int index = program_index(*app.get_subcommand(name), argc, argv);
        const bool separated = index < argc && std::string_view(argv[index]) == "--";
        run_options.command = compare_options.command = argv + index + (separated ? 1 : 0);
        argc = index;
    }
    try {
        app.parse(argc, argv);
    } catch (const CLI::ParseError &error) {
        return app.exit(error) == 0 ? 0 : usage_status;
    }
    if (app.got_subcommand("info")) return info(info_options);
    if (app.got_subcommand("run")) run(run_options);
    if (app.got_subcommand("compare")) return compare(compare_options);
    if (app.got_subcommand("doctor")) return doctor(doctor_options);
    if (app.got_subcommand("ping")) return ping(ping_options);
    if (app.got_subcommand("status")) return status();
    if (app.got_subcommand("report")) return report(report_options);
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
        return exit != nullptr ? exit->status : 1;
    }
}
