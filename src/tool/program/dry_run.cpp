#include "tool/program/dry_run.hpp"

#include "tool/installation.hpp"

#include <algorithm>

namespace ofishim::tool {
namespace {

Finding serves_windows(const drop_in &drop_in)
{
    return {Verdict::fine,
            std::string("`ofishim run` serves its one-sided MPI calls, with\n") + drop_in.path};
}

Finding takes_over(const decision &decision)
{
    const entry_points &entries = decision.entries;
    const auto served = std::count_if(entries.list, entries.list + entries.count,
                                      [](const entry_point &entry) { return entry.counterpart; });
    return {Verdict::fine, "`ofishim run` serves it by a takeover: in memory, " +
                               std::to_string(served) + " functions jump to\n" +
                               decision.drop_in.path};
}

} // namespace

DryRun::DryRun(const LinkMap &libraries, Search search)
    : libraries_(libraries), search_(std::move(search)), mpi_(find_mpi(libraries)),
      folder_(library_folder() + "/ofishim")
{
    const auto find_mpi = [](void *self) {
        const Dependency *holder = static_cast<DryRun *>(self)->mpi_.holder;
        if (holder == nullptr || holder->user == nullptr) return mpi_library{};
        return mpi_library{holder->file->path().c_str(), holder->file->symbols()};
    };
    const auto load = [](void *self, const char *path, symbol_source *symbols) {
        return static_cast<DryRun *>(self)->load(path, *symbols);
    };
    process_ = {folder_.c_str(), search_.library_path.c_str(), ABI_UNKNOWN, this, find_mpi, load};
}

// Asks the loader about the program with the drop-in beside it. LD_PRELOAD cannot quote a path.
const char *DryRun::load(const std::string &path, symbol_source &symbols)
{
    try {
        symbols = drop_ins_.emplace_back(path).symbols();
    } catch (const BadFile &error) {
        return (failure_ = error.what()).c_str();
    }
    Search search = search_;
    if (path.find(' ') == std::string::npos) {
        search.preload += ":" + path;
    } else { // LD_PRELOAD is split at spaces.
        search.library_path += (search.library_path.empty() ? "" : ":") + folder_of(path);
        search.preload += ":" + base_name(path);
    }
    const Words troubles = LinkMap(*libraries_.entries().front().file, search, Binding::checked)
                               .troubles_beyond(libraries_);
    return troubles.empty() ? nullptr : (failure_ = troubles.front()).c_str();
}

way DryRun::decide_on(const Dependency &entry, Findings &findings)
{
    if (!may_hold_armci(entry)) return WAY_NONE;
    decision decision;
    decide(entry.file->path().c_str(), &entry.file->image(), &process_, &decision);
    if (decision.way == WAY_TAKEOVER) findings.push_back(takes_over(decision));
    free_decision(&decision);
    if (decision.way == WAY_REFUSED)
        findings.push_back(to_fault(decision.obstacle, decision.armci.abi));
    if (decision.way == WAY_MPI) {
        const Finding fault = to_fault(decision.obstacle, decision.armci.abi);
        findings.push_back({Verdict::warning,
                            "a takeover, which is faster, is not possible: " + fault.text,
                            fault.cure});
        findings.push_back(serves_windows(decision.drop_in));
    }
    if (decision.way == WAY_LIBFABRIC)
        findings.push_back({Verdict::warning,
                            "it keeps its own ARMCI, and only its libfabric is replaced",
                            relink_advice(decision.armci.abi)});
    return decision.way;
}

Finding DryRun::examine_windows() const
{
    drop_in drop_in;
    obstacle obstacle{};
    if (load_windows_drop_in(&process_, &drop_in, &obstacle)) return serves_windows(drop_in);
    if (obstacle.cure == relink_cure) obstacle.cure = "link it with a shared MPI";
    return to_fault(obstacle, ABI_UNKNOWN);
}

std::optional<Finding> DryRun::find(const std::string &file, std::string &path) const
{
    drop_in drop_in;
    obstacle obstacle{};
    if (!find_drop_in(&process_, file.c_str(), &drop_in, &obstacle))
        return to_fault(obstacle, ABI_UNKNOWN);
    path = drop_in.path;
    return std::nullopt;
}

Finding DryRun::to_fault(const obstacle &obstacle, armci_abi abi) const
{
    const Dependency *absent_mpi = libraries_.find(
        [](const Dependency &entry) { return !entry.file && is_mpi_library(entry.name.c_str()); });
    if (mpi_.holder == nullptr && absent_mpi != nullptr)
        return {Verdict::fault, "the program's MPI is not found",
                "load its module, or put its folder on LD_LIBRARY_PATH"};
    std::string cure = obstacle.cure;
    if (const std::string_view general = relink_cure; cure.starts_with(general))
        cure.replace(0, general.size(), relink_advice(abi));
    return {Verdict::fault, obstacle.cause, cure};
}

std::string DryRun::relink_advice(armci_abi abi) const
{
    if (mpi_.family == nullptr || !has_dropin(mpi_.family->folder))
        return rebuild_with_mpi_cure +
               std::string("\nThen ask again, for the flags to relink with.");
    const std::string folder = dropin_folder(mpi_.family->folder);
    if (abi == ABI_UNKNOWN)
        return "rebuild Global Arrays with " + shell_quote("--with-armci=" + folder + "/comex");
    const std::string lib = folder + (abi == ABI_COMEX ? "/comex/lib" : "/armci-mpi/lib");
    // GNU ld before 2.35 does not look beside a linker script for the files that it names.
    return "relink it, with this in place of its -larmci and -lcomex flags:\n" +
           shell_quote("-L" + lib) + " " + shell_quote(lib + "/libarmci.a");
}

} // namespace ofishim::tool
