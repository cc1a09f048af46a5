// ofishim compare: run a job on its own runtime and on ofishim, and judge its answers.
#include "tool/commands.hpp"
#include "tool/compare/readings.hpp"
#include "tool/compare/trial.hpp"
#include "tool/json.hpp"

#include <algorithm>
#include <cstdio>
#include <fstream>

namespace ofishim::tool {
namespace {

constexpr size_t differences_shown = 10;

struct Judgement {
    const char *verdict;
    int status;
    std::string reason;
};

struct Comparison {
    Trial own;
    std::optional<Trial> ours{};
    std::vector<Reading> own_readings{};
    Agreement agreement{};
};

Judgement inconclusive(std::string reason)
{
    return {"inconclusive", 3, std::move(reason)};
}

Selection selection_of(const CompareOptions &options)
{
    try {
        return {{options.patterns.begin(), options.patterns.end()}, options.only_matching};
    } catch (const std::invalid_argument &error) {
        throw Exit(usage_status, error.what());
    }
}

Words command_of(const CompareOptions &options)
{
    Words words;
    for (char **word = options.command; word != nullptr && *word != nullptr; ++word) {
        if (!words.empty() && base_name(words.back()) == "ofishim" &&
            std::string_view(*word) == "run")
            throw Exit(usage_status, "give the command without `ofishim run`, which compare adds");
        words.emplace_back(*word);
    }
    if (words.empty())
        throw Exit(usage_status, "compare needs a job: ofishim compare --match PATTERN [OPTIONS] "
                                 "-- mpirun ... PROGRAM [ARGUMENT...]");
    if (environment("LD_PRELOAD").find("libofishim-preload") != std::string::npos)
        throw Exit(usage_status, "under `ofishim run` the job cannot have its own runtime: start "
                                 "compare without it");
    return words;
}

// In the working folder, which a job's other hosts are most likely to share.
std::filesystem::path make_folder()
{
    std::string name = "ofishim-compare.XXXXXX";
    if (mkdtemp(name.data()) == nullptr)
        throw std::system_error(errno, std::generic_category(), "cannot make a folder here");
    return name;
}

Words outputs_of(const Trial &trial, const CompareOptions &options)
{
    Words paths;
    for (const std::string &name : options.outputs) paths.push_back(trial.folder / name);
    if (paths.empty()) paths = {trial.standard_output(), trial.standard_error()};
    return paths;
}

std::vector<Reading> read_files(const Words &paths, const Selection &selection)
{
    std::vector<Reading> readings;
    for (const std::string &path : paths) {
        std::ifstream file(path);
        read_lines(file, selection, readings);
    }
    return readings;
}

std::vector<Reading> read_answers(const Trial &trial, const CompareOptions &options,
                                  const Selection &selection)
{
    std::vector<Reading> readings = read_files(outputs_of(trial, options), selection);
    std::erase_if(readings,
                  [](const Reading &reading) { return reading.line.starts_with("ofishim: "); });
    return readings;
}

bool logs(const Trial &trial, const CompareOptions &options, const char *pattern)
{
    Words paths = outputs_of(trial, options);
    paths.insert(paths.end(), {trial.standard_output(), trial.standard_error()});
    return !read_files(paths, {{Pattern(pattern)}}).empty();
}

// Equal answers prove nothing if the job kept its own runtime. The log says when a drop-in starts.
bool was_served(const Trial &trial, const CompareOptions &options)
{
    return logs(trial, options, "ofishim: (rank [0-9]+: |forwarding to libfabric)");
}

Judgement run_and_judge(const CompareOptions &options, const PortableJob &job,
                        const Selection &selection, const std::filesystem::path &folder,
                        Comparison &comparison)
{
    const Trial &own = comparison.own;
    if (own.status != 0)
        return inconclusive(format("the job fails on its own runtime, with status %d; see %s",
                                   own.status, own.standard_error().c_str()));
    comparison.own_readings = read_answers(own, options, selection);
    if (comparison.own_readings.empty())
        return inconclusive("no line of " + join(outputs_of(own, options), " or ") + " matches");
    if (std::ranges::all_of(comparison.own_readings,
                            [](const Reading &reading) { return reading.numbers.empty(); }))
        return inconclusive("what matches holds no number");
    if (was_served(own, options))
        return inconclusive("the job runs on ofishim by itself, so there is nothing to compare it "
                            "with; take `ofishim run` out of its scripts");

    Words launcher{real_path("/proc/self/exe"), "run"};
    if (!options.provider.empty())
        launcher.insert(launcher.end(), {"--provider", options.provider});
    launcher.emplace_back("--");
    const Trial &ours = comparison.ours.emplace(Trial::run(folder / "ofishim", launcher, job));
    if (ours.status != 0)
        return {"failed", 1,
                format("the job fails on ofishim, with status %d; see %s", ours.status,
                       ours.standard_error().c_str())};

    const Agreement &agreement = comparison.agreement =
        compare_readings(comparison.own_readings, read_answers(ours, options, selection),
                         {options.tolerance, options.relative_tolerance});
    if (!agreement.differences.empty())
        return {"different", 1,
                "the two runs differ in " + count_text(agreement.differences.size(), "line")};
    if (!was_served(ours, options) && logs(ours, options, "ofishim: info: the MPI keeps"))
        return inconclusive("the answers agree, but the MPI kept every window, since it serves "
                            "those faster; set OFISHIM_MPI=all to compare all the same");
    if (!was_served(ours, options))
        return inconclusive("the answers agree, but nothing in the output shows that ofishim "
                            "served the job; ask `ofishim doctor` about the program");
    return {"same", 0,
            format("the largest difference is %.3g, among %s in %s", agreement.largest_gap,
                   count_text(agreement.numbers, "number").c_str(),
                   count_text(comparison.own_readings.size(), "line").c_str())};
}

Json describe(const Trial &trial)
{
    return {
        {"seconds", trial.seconds}, {"status", trial.status}, {"folder", trial.folder.string()}};
}

void print_json(const Comparison &comparison, const Judgement &judgement)
{
    const auto or_null = [](const auto &line) { return line ? Json(*line) : Json(); };
    Json report = {{"verdict", judgement.verdict},
                   {"reason", judgement.reason},
                   {"own", describe(comparison.own)},
                   {"ofishim", comparison.ours ? describe(*comparison.ours) : Json()},
                   {"lines", comparison.own_readings.size()},
                   {"numbers", comparison.agreement.numbers},
                   {"largest_difference", comparison.agreement.largest_gap},
                   {"differences", Json::array()}};
    for (const auto &[own, ours] : comparison.agreement.differences)
        report["differences"].push_back({{"own", or_null(own)}, {"ofishim", or_null(ours)}});
    std::puts(json_text(report).c_str());
}

void print_text(const Comparison &comparison, const Judgement &judgement)
{
    const auto print_time = [](const char *runtime, const Trial &trial) {
        std::printf("%-16s %9.2f s  in %s\n", runtime, trial.seconds,
                    printable(trial.folder.string()).c_str());
    };
    print_time("its own runtime", comparison.own);
    if (comparison.ours) print_time("ofishim", *comparison.ours);
    if (judgement.status == 0)
        std::printf("%-16s %9.2f times\n", "speed-up",
                    comparison.own.seconds / comparison.ours->seconds);
    const std::vector<Difference> &differences = comparison.agreement.differences;
    for (size_t index = 0; index < std::min(differences.size(), differences_shown); ++index) {
        std::printf("\nits own runtime: %s\nofishim:         %s\n",
                    printable(differences[index].own.value_or("(no line)")).c_str(),
                    printable(differences[index].ours.value_or("(no line)")).c_str());
    }
    std::printf("\n%s: %s\n", judgement.verdict, printable(judgement.reason).c_str());
}

} // namespace

int compare(const CompareOptions &options)
{
    const Selection selection = selection_of(options);
    const PortableJob job(command_of(options), options.inputs, options.standard_input);
    std::optional<Trial> earlier;
    if (!options.reference.empty())
        earlier = Trial::load(std::filesystem::path(options.reference) / "own");
    const std::filesystem::path folder = make_folder();
    setenv("OFISHIM_LOG", "info", 1);
    Comparison comparison{earlier ? *earlier : Trial::run(folder / "own", {}, job)};
    const Judgement judgement = run_and_judge(options, job, selection, folder, comparison);
    (options.json ? print_json : print_text)(comparison, judgement);
    return judgement.status;
}

} // namespace ofishim::tool
