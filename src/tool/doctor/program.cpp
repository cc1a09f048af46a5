#include "tool/doctor/checks.hpp"
#include "tool/program/dry_run.hpp"
#include "tool/program/plan.hpp"

namespace ofishim::tool {
namespace {

bool makes_windows(const Dependency &entry)
{
    return entry.file && !is_mpi_library(entry.name.c_str()) && !uses_ofishim(*entry.file) &&
           uses_mpi_windows(&entry.file->image());
}

// What is missing even without the drop-in is only a warning: the program's own loader may search
// more folders than ours, and a library may take its symbols from the program that loads it.
void check_loading(const LinkMap &alone, const LinkMap &planned, Findings &findings)
{
    const Words caused = planned.troubles_beyond(alone);
    if (!caused.empty())
        findings.push_back({Verdict::fault, "with the drop-in, the loader says: " + caused.front(),
                            "start it through `env`, as in `ofishim run -- env PROGRAM`, so that "
                            "its libraries stay its own"});
    for (const std::string &trouble : planned.troubles()) {
        if (!trouble.starts_with(undefined_symbol) && std::ranges::count(caused, trouble) == 0)
            findings.push_back(
                {Verdict::warning, trouble,
                 "load its module, or put the folder of a sound copy on LD_LIBRARY_PATH"});
    }
}

Finding nothing_to_serve(const ElfFile &file)
{
    if (file.needed().empty())
        return {Verdict::fault,
                "the program is linked statically, so no library of it can be replaced",
                "link it dynamically, then ask again"};
    return {Verdict::fault, "the program uses neither ARMCI, MPI's windows nor libfabric",
            "if it starts or loads something that does, `ofishim run` serves that;\n"
            "ask `ofishim doctor` about that program or library"};
}

void simulate_start(const ElfFile &file, const Plan &plan, Findings &findings)
{
    const LinkMap planned(file, plan.search, Binding::checked);
    DryRun dry_run(planned, plan.search);
    bool holds_armci = false;
    for (const Dependency &entry : planned.entries()) {
        const size_t start = findings.size();
        if (dry_run.decide_on(entry, findings) == WAY_NONE) continue;
        if (std::exchange(holds_armci, true))
            findings.insert(findings.begin() + static_cast<ptrdiff_t>(start),
                            {Verdict::fine, describe(armci_in(entry))});
    }
    const bool has_windows = !holds_armci && planned.find(makes_windows) != nullptr;
    if (has_windows && gains_privilege(file.path().c_str()))
        findings.push_back(privilege_fault());
    else if (has_windows)
        findings.push_back(dry_run.examine_windows());
    else if (!holds_armci && !plan.replaces_library && !plan.reads_settings)
        findings.push_back(nothing_to_serve(file));
    check_loading(LinkMap(file, Search{}, Binding::checked), planned, findings);
}

} // namespace

Findings check_program(const std::string &program)
try {
    const Plan plan = plan_for(find_program(program), "", "");
    Findings findings = plan.findings;
    if (!plan.obstacle_to_start.empty())
        findings.push_back({Verdict::fault, "it cannot be run: " + plan.obstacle_to_start});
    for (const std::string &warning : plan.warnings)
        findings.push_back({Verdict::warning, "it " + warning});
    if (plan.file && !has_fault(findings)) simulate_start(*plan.file, plan, findings);
    return findings;
} catch (const BadFile &error) {
    return {{Verdict::fault, error.what(), "give its path, which must be the same on every host"}};
}

} // namespace ofishim::tool
