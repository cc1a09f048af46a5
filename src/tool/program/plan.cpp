#include "tool/program/plan.hpp"

#include "tool/installation.hpp"
#include "tool/program/dry_run.hpp"
#include "tool/program/start.hpp"

#include <unistd.h>

namespace ofishim::tool {
namespace {

constexpr const char *libfabric_name = "libfabric.so.1";

std::string libfabric_drop_in()
{
    return dropin_folder("libfabric") + "/" + libfabric_name;
}

bool is_installed(const std::string &file, Plan &plan)
{
    if (access(file.c_str(), R_OK) == 0) return true;
    plan.findings.push_back({Verdict::fault, file + " is missing", reinstall_cure});
    return false;
}

// `list` is LD_PRELOAD or LD_LIBRARY_PATH, where an empty entry would add the working folder.
void put_first(std::string &list, const std::string &entry)
{
    if (list != entry && !list.starts_with(entry + ":"))
        list = entry + (list.empty() ? "" : ":") + list;
}

// A launcher under `ofishim run` passes the libfabric drop-in only to the ranks of its own host,
// whose MPI would then choose another provider than the other hosts' do.
void drop_forced_libfabric(Search &search)
{
    const auto remove = [](std::string &list, const std::string &entry) {
        Words entries = split(list, ":");
        const bool found = std::erase(entries, entry) != 0;
        list = join(entries, ":");
        return found;
    };
    if (remove(search.preload, libfabric_drop_in()))
        remove(search.library_path, dropin_folder("libfabric"));
}

class Planner {
public:
    Planner(const LinkMap &program, Plan &plan)
        : file_(*plan.file), program_(program), mpi_(find_mpi(program_)),
          armci_(find_armci(program_)), dry_run_(program, Search{}), plan_(plan)
    {
    }

    void fill()
    {
        if (mpi_.holder != nullptr) note(Verdict::fine, describe(mpi_));
        if (armci_.holder != nullptr) note(Verdict::fine, describe(armci_));
        choose();
        if (mpi_.family != nullptr) check_for_second_mpi();
    }

private:
    void note(Verdict verdict, std::string text, std::string cure = "")
    {
        plan_.findings.push_back({verdict, std::move(text), std::move(cure)});
    }

    void choose()
    {
        plan_.reads_settings = armci_.holder != nullptr || uses_ofishim(file_) ||
                               program_.named("libofishim.so.1") != nullptr;
        if (plan_.reads_settings) drop_forced_libfabric(plan_.search);
        if (armci_.holder != nullptr && (armci_.shared || !armci_.ours)) return replace_armci();
        if (plan_.reads_settings) return use_own_library();
        if (program_.named(libfabric_name) != nullptr || opens_libfabric(&file_.image()))
            replace_libfabric();
    }

    void use_own_library()
    {
        note(Verdict::fine, "the program is linked with ofishim already, and needs no drop-in");
        const Dependency *library = program_.named("libofishim.so.1");
        if (library != nullptr && !library->file) plan_.search_first(library_folder());
    }

    void replace_armci()
    {
        if (obstacle obstacle{}; !is_within_reach(file_.path().c_str(), &obstacle))
            return plan_.findings.push_back(dry_run_.to_fault(obstacle, armci_.abi));
        if (!armci_.shared) return leave_to_takeover();
        std::string dropin;
        const std::optional<Finding> fault = find_swap(dropin);
        const bool has_original = armci_.holder->file && !armci_.ours;
        if (!fault) {
            const Search search = plan_.search;
            const Findings findings = plan_.findings;
            replace(*armci_.holder, dropin);
            if (!has_original || !takes_symbols_away(search)) return;
            plan_.search = search;
            plan_.findings = findings;
            plan_.replaces_library = false;
        }
        if (has_original) return leave_to_takeover();
        plan_.findings.push_back(*fault);
    }

    // Whether the program needs something of its own library that the planned one lacks.
    [[nodiscard]] bool takes_symbols_away(const Search &own) const
    {
        const LinkMap planned(file_, plan_.search, Binding::checked);
        return !planned.troubles().empty() &&
               !planned.troubles_beyond(LinkMap(file_, own, Binding::checked)).empty();
    }

    [[nodiscard]] std::optional<Finding> find_swap(std::string &dropin) const
    {
        const std::string name = base_name(armci_.holder->name);
        if (obstacle obstacle{}; armci_.abi == ABI_UNKNOWN || abi_of_drop_in(name) != armci_.abi) {
            blocked(&obstacle, relink_cure, "no drop-in has both that ABI and the name %s",
                    name.c_str());
            return dry_run_.to_fault(obstacle, armci_.abi);
        }
        if (auto fault = dry_run_.find(name, dropin)) return fault;
        // One family has several library names, and a process must not load two of them.
        const ElfFile file(dropin);
        for (const std::string &needed : file.needed()) {
            if (!is_mpi_library(needed.c_str()) || program_.named(needed) != nullptr) continue;
            return Finding{Verdict::fault,
                           "the program is built for another MPI: it has " +
                               base_name(mpi_.holder->name) + ", and the drop-in needs " + needed,
                           rebuild_with_mpi_cure};
        }
        return std::nullopt;
    }

    // The libfabric drop-in can serve ComEx's own port to libfabric, where nothing else can.
    void leave_to_takeover()
    {
        if (!opens_libfabric(&armci_.holder->file->image())) return;
        const LinkMap bound(file_, Search{}, Binding::checked);
        Findings findings;
        if (DryRun(bound, Search{}).decide_on(*armci_.holder, findings) != WAY_REFUSED) return;
        note(Verdict::warning, findings.back().text);
        replace_libfabric();
    }

    void replace_libfabric()
    {
        const std::string path = libfabric_drop_in();
        if (!is_installed(path, plan_)) return;
        if (gains_privilege(file_.path().c_str()))
            return plan_.findings.push_back(privilege_fault());
        const Dependency *library = program_.named(libfabric_name);
        if (library == nullptr) {
            note(Verdict::fine, "libfabric: opened by the program at run time");
            return replace(Dependency{libfabric_name}, path);
        }
        if (library->file && !uses_ofishim(*library->file))
            note(Verdict::fine, "libfabric: " + library->file->path() + ", needed by " +
                                    base_name(library->user->name));
        if (mpi_.holder != nullptr)
            note(Verdict::fine, "`ofishim run` puts the libfabric drop-in under its MPI");
        replace(*library, path);
    }

    void replace(const Dependency &library, const std::string &dropin)
    {
        plan_.replaces_library = true;
        plan_.search_first(folder_of(dropin));
        const LinkMap planned(file_, plan_.search);
        const Dependency *taken = planned.named(library.name);
        if (taken != nullptr &&
            (!taken->file || real_path(taken->file->path()) != real_path(dropin)))
            return preload(library, dropin);
        note(Verdict::fine, "the drop-in " + dropin +
                                " applies, as a swap: by `ofishim run` or by\n" +
                                "export LD_LIBRARY_PATH=" + shell_quote(folder_of(dropin)) +
                                "${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}");
    }

    void preload(const Dependency &library, const std::string &dropin)
    {
        const bool by_path = library.name.find('/') != std::string::npos;
        const Dependency *pinner = library.user;
        while (!by_path && !pinner->file->has_rpath() && pinner->user != nullptr)
            pinner = pinner->user;
        const std::string &owner = pinner->file->path();
        const std::string text = base_name(library.name) + " is pinned by " +
                                 (by_path ? "its full path in " : "the RPATH of ") + owner +
                                 ", so LD_LIBRARY_PATH alone cannot replace it";
        const std::string cure =
            by_path ? "patchelf --replace-needed " + shell_quote(library.name) + " " +
                          shell_quote(base_name(library.name)) + " " + shell_quote(owner)
                    : "relink " + base_name(owner) + " with -Wl,--enable-new-dtags";
        // LD_PRELOAD has no way to quote a space. ARMCI can be taken over instead.
        if (dropin.find(' ') != std::string::npos)
            return &library == armci_.holder && library.file && !armci_.ours
                       ? leave_to_takeover()
                       : note(Verdict::fault, text, cure);
        note(Verdict::warning, text, "use `ofishim run`, which preloads the drop-in; or\n" + cure);
        put_first(plan_.search.preload, dropin);
        // Our libcomex needs our libarmci, which the same RPATH would otherwise supply.
        if (base_name(dropin) == "libcomex.so.0")
            put_first(plan_.search.preload, folder_of(dropin) + "/libarmci.so.0");
    }

    // A program without ARMCI is started all the same, since it may keep the two apart.
    void check_for_second_mpi()
    {
        for (const Dependency &entry : program_.entries()) {
            const mpi_family *family = entry.file ? family_of(*entry.file) : nullptr;
            if (family == nullptr || std::string_view(family->folder) == mpi_.family->folder)
                continue;
            note(armci_.holder != nullptr ? Verdict::fault : Verdict::warning,
                 base_name(entry.user->name) + " is built for another MPI: it needs " +
                     entry.file->path(),
                 "build the program and all its libraries with one MPI");
        }
    }

    const ElfFile &file_;
    const LinkMap &program_;
    const Mpi mpi_;
    const Armci armci_;
    const DryRun dry_run_;
    Plan &plan_;
};

void choose_drop_in(Plan &plan)
{
    const LinkMap program(*plan.file, Search{});
    if (program.failure().empty() || any_armci_dropin().empty())
        return Planner(program, plan).fill();
    // The loader gave up at a damaged library. If we replace that one, ours gets it further.
    Search trial;
    put_first(trial.library_path, dropin_folder(any_armci_dropin()));
    Planner(LinkMap(*plan.file, trial), plan).fill();
}

void take_chosen_drop_in(const std::string &path, const std::string &dropin, Plan &plan)
{
    if (!has_dropin(dropin))
        plan.findings.push_back(
            {Verdict::fault, "this ofishim has no drop-in for " + dropin, rebuild_with_mpi_cure});
    else if (obstacle obstacle{}; !is_within_reach(path.c_str(), &obstacle))
        plan.findings.push_back({Verdict::fault, obstacle.cause, obstacle.cure});
    plan.search_first(dropin_folder(dropin));
}

// The command's files do not show every libfabric that it will start or load.
void force_libfabric_drop_in(Plan &plan)
{
    const std::string dropin = libfabric_drop_in();
    if (!is_installed(dropin, plan)) return;
    // The preload beats every RPATH. The folder serves a dlopen of libfabric.so, and a script that
    // sets LD_PRELOAD anew.
    plan.search_first(folder_of(dropin));
    if (dropin.find(' ') == std::string::npos) // LD_PRELOAD cannot quote.
        put_first(plan.search.preload, dropin);
    plan.findings.push_back(
        {Verdict::fine, "a provider or an interface is chosen, so `ofishim run` puts the libfabric "
                        "drop-in\nunder all that the command starts or loads, an MPI included"});
    // A name in libfabric's list of providers.
    if (plan.file && plan.file->mentions("ofi_hook_noop"))
        plan.warnings.emplace_back(
            "has libfabric linked into it, where the choice of provider and interface cannot "
            "reach; set FI_PROVIDER, or link it with ofishim-fabric-static");
}

// It goes last, so that the user's own libraries keep their place.
void add_preloaded_library(Plan &plan)
{
    const std::string folder = library_folder() + "/ofishim";
    std::string library = folder + "/" PRELOAD_NAME;
    is_installed(library, plan);
    // LD_PRELOAD has no way to quote these.
    if (folder.find_first_of(" :") != std::string::npos) {
        plan.search_first(folder);
        library = PRELOAD_NAME;
    }
    std::string &list = plan.search.preload;
    if (list.find(PRELOAD_NAME) == std::string::npos) list += (list.empty() ? "" : ":") + library;
}

} // namespace

void Plan::search_first(const std::string &folder)
{
    if (folder.find_first_of(":;") != std::string::npos)
        findings.push_back({Verdict::fault, "LD_LIBRARY_PATH cannot name " + folder,
                            "move ofishim to a folder with no colon or semicolon in its path"});
    put_first(search.library_path, folder);
}

Finding privilege_fault()
{
    return {Verdict::fault,
            "the program is setuid or setgid, so the loader ignores LD_PRELOAD and LD_LIBRARY_PATH",
            "run a copy without those bits"};
}

Plan plan_for(const std::string &path, const std::string &dropin, const std::string &provider)
{
    Plan plan;
    try {
        plan.obstacle_to_start = obstacle_to_program(plan.file.emplace(path));
        if (dropin.empty()) choose_drop_in(plan);
    } catch (const OpaqueProgram &error) {
        plan.findings.push_back(error.finding(Verdict::warning));
        plan.obstacle_to_start = obstacle_to_script(path, plan.warnings);
    } catch (const BadFile &error) {
        if (dropin.empty()) plan.findings.push_back(error.finding());
    }
    if (!dropin.empty()) take_chosen_drop_in(path, dropin, plan);
    const bool has_choice = !provider.empty() || !environment("OFISHIM_PROVIDER").empty() ||
                            !environment("OFISHIM_INTERFACE").empty();
    if (has_choice && !plan.reads_settings && !is_switched_off("OFISHIM_COMPAT"))
        force_libfabric_drop_in(plan);
    add_preloaded_library(plan);
    if (gains_privilege(path.c_str()))
        plan.warnings.emplace_back("is setuid or setgid, so what it starts will not run on "
                                   "ofishim; put `ofishim run` after it");
    return plan;
}

} // namespace ofishim::tool
