#include "tool/plan.hpp"

#include "tool/installation.hpp"
#include "tool/takeover.hpp"

#include <unistd.h>

namespace ofishim::tool {
namespace {

constexpr const char *libfabric_name = "libfabric.so.1";

std::string libfabric_drop_in()
{
    return dropin_folder("libfabric") + "/" + libfabric_name;
}

Finding missing(const std::string &dropin)
{
    return {Verdict::fault, dropin + " is missing", "install ofishim again"};
}

// Of one of the loader's variables. An empty entry would add the working folder.
void put_first(std::string &list, const std::string &entry)
{
    if (list != entry && !list.starts_with(entry + ":"))
        list = entry + (list.empty() ? "" : ":") + list;
}

class Planner {
public:
    Planner(const ElfFile &file, const LinkMap &program, Purpose purpose)
        : file_(file), program_(program), purpose_(purpose), mpi_(find_mpi(program_)),
          armci_(find_armci(program_))
    {
    }

    Plan decide() &&
    {
        if (mpi_.holder != nullptr) note(Verdict::fine, describe(mpi_));
        if (armci_.holder != nullptr) note(Verdict::fine, describe(armci_));
        choose();
        if (purpose_ == Purpose::explain || armci_.holder != nullptr) check_libraries();
        return std::move(plan_);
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
        if (armci_.holder != nullptr && (armci_.shared || !armci_.ours)) return replace_armci();
        if (plan_.reads_settings) return use_own_library();
        // A name in libfabric's list of providers, which stripping leaves alone.
        plan_.holds_libfabric = file_.mentions("ofi_hook_noop");
        const std::optional<Finding> windows = find_window_user();
        if (windows && purpose_ == Purpose::explain) return plan_.findings.push_back(*windows);
        if (program_.named(libfabric_name) != nullptr || file_.mentions("libfabric.so"))
            return replace_libfabric();
        if (purpose_ == Purpose::run) return;
        if (file_.linkage().needed.empty())
            return note(Verdict::fault,
                        "the program is linked statically, so no library of it can be replaced",
                        "link it dynamically, then ask again");
        note(Verdict::fault, "the program uses neither ARMCI, MPI's windows nor libfabric",
             "if it starts or loads something that does, `ofishim run` serves that;\n"
             "ask `ofishim doctor` about that program or library");
    }

    [[nodiscard]] std::optional<Finding> find_window_user() const
    {
        for (const Dependency &entry : program_.entries()) {
            if (entry.file && !base_name(entry.name).starts_with("libmpi") &&
                uses_mpi_windows(&entry.file->image()))
                return examine_mpi_windows(mpi_);
        }
        return std::nullopt;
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
            return plan_.findings.push_back(to_finding(obstacle, armci_, mpi_));
        if (!armci_.shared) return take_over();
        const std::optional<Finding> fault = swap_obstacle();
        if (!fault) {
            const std::string dropin = armci_dropin();
            if (is_installed(dropin)) replace(*armci_.holder, dropin);
        } else if (armci_.holder->file && !armci_.ours) {
            take_over();
        } else {
            plan_.findings.push_back(*fault);
        }
    }

    [[nodiscard]] std::string armci_dropin() const
    {
        return dropin_folder(mpi_.family) + "/" + base_name(armci_.holder->name);
    }

    [[nodiscard]] std::optional<Finding> swap_obstacle() const
    {
        const std::string name = base_name(armci_.holder->name);
        const bool matches = armci_.abi == ABI_COMEX
                                 ? name == "libarmci.so.0" || name == "libcomex.so.0"
                                 : armci_.abi == ABI_ARMCI_MPI && name == "libarmci.so.1";
        if (!matches)
            return Finding{Verdict::fault, "no drop-in has both that ABI and the name " + name,
                           relink_advice(armci_, mpi_)};
        if (auto fault = mpi_obstacle(mpi_)) return fault;
        if (access(armci_dropin().c_str(), R_OK) != 0) return std::nullopt;
        // One family has several library names, and a process must not load two of them.
        const ElfFile dropin(armci_dropin());
        for (const std::string &needed : dropin.linkage().needed) {
            if (!needed.starts_with("libmpi") || program_.named(needed) != nullptr) continue;
            return Finding{Verdict::fault,
                           "the program is built for another MPI: it has " +
                               base_name(mpi_.holder->name) + ", and the drop-in needs " + needed,
                           rebuild_cure()};
        }
        return std::nullopt;
    }

    void take_over()
    {
        // ComEx's own libfabric port, which the libfabric drop-in can serve if a takeover cannot.
        const bool has_port = opens_libfabric(&armci_.holder->file->image());
        if (purpose_ == Purpose::run && !has_port) return;
        Finding finding = examine_takeover(armci_, mpi_);
        if (finding.verdict == Verdict::fault && uses_mpi_windows(&armci_.holder->file->image())) {
            if (Finding windows = examine_mpi_windows(mpi_); windows.verdict == Verdict::fine) {
                note(Verdict::warning,
                     "a takeover, which is faster, is not possible: " + finding.text, finding.cure);
                return plan_.findings.push_back(std::move(windows));
            }
        }
        const bool falls_back = has_port && finding.verdict == Verdict::fault;
        if (falls_back) finding.verdict = Verdict::warning;
        plan_.findings.push_back(std::move(finding));
        if (falls_back) replace_libfabric();
    }

    void replace_libfabric()
    {
        const std::string path = libfabric_drop_in();
        if (!is_installed(path)) return;
        if (gains_privilege(file_.path().c_str()))
            return note(Verdict::fault,
                        "the program is setuid or setgid, so the loader ignores LD_LIBRARY_PATH",
                        "run a copy without those bits");
        const Dependency *library = program_.named(libfabric_name);
        if (library == nullptr) {
            note(Verdict::fine, "libfabric: opened by the program at run time");
            return replace(Dependency{libfabric_name}, path);
        }
        if (library->file && !uses_ofishim(*library->file))
            note(Verdict::fine, "libfabric: " + library->file->path() + ", needed by " +
                                    base_name(library->user->name));
        replace(*library, path);
    }

    bool is_installed(const std::string &dropin)
    {
        if (access(dropin.c_str(), R_OK) == 0) return true;
        plan_.findings.push_back(missing(dropin));
        return false;
    }

    void replace(const Dependency &library, const std::string &dropin)
    {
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
        while (!by_path && !pinner->file->linkage().has_rpath && pinner->user != nullptr)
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
                       ? take_over()
                       : note(Verdict::fault, text, cure);
        note(Verdict::warning, text, "use `ofishim run`, which preloads the drop-in; or\n" + cure);
        plan_.preload_first(dropin);
        // Our libcomex needs our libarmci, which the same RPATH would otherwise supply.
        if (base_name(dropin) == "libcomex.so.0")
            plan_.preload_first(folder_of(dropin) + "/libarmci.so.0");
    }

    // Whether the program would start with the plan in force. Only a warning if not, since its own
    // loader may know of other places than ours.
    void check_libraries()
    {
        constexpr const char *cure =
            "load its module, or put the folder of a sound copy on LD_LIBRARY_PATH";
        const LinkMap planned(file_, plan_.search);
        if (!planned.failure().empty()) note(Verdict::warning, planned.failure(), cure);
        for (const Dependency &entry : planned.entries()) {
            if (!entry.file)
                note(Verdict::warning, entry.trouble, cure);
            else if (const std::string family = mpi_family(*entry.file);
                     !family.empty() && !mpi_.family.empty() && family != mpi_.family)
                note(Verdict::fault,
                     base_name(entry.user->name) + " is built for another MPI: it needs " +
                         entry.file->path(),
                     "build the program and all its libraries with one MPI");
        }
    }

    const ElfFile &file_;
    const LinkMap &program_;
    const Purpose purpose_;
    const Mpi mpi_;
    const Armci armci_;
    Plan plan_;
};

Plan plan_for(const ElfFile &file, Purpose purpose)
{
    const LinkMap program(file, Search{});
    if (program.failure().empty() || any_armci_dropin().empty())
        return Planner(file, program, purpose).decide();
    // If the damaged library is one that we replace, the loader gets past it with ours in its
    // place.
    Plan trial;
    trial.search_first(dropin_folder(any_armci_dropin()));
    return Planner(file, LinkMap(file, trial.search), purpose).decide();
}

Plan with_finding(Finding finding)
{
    Plan plan;
    plan.findings.push_back(std::move(finding));
    return plan;
}

} // namespace

void Plan::search_first(const std::string &folder)
{
    if (folder.find_first_of(":;") != std::string::npos)
        findings.push_back({Verdict::fault, "LD_LIBRARY_PATH cannot name " + folder,
                            "move ofishim to a folder with no colon or semicolon in its path"});
    put_first(search.library_path, folder);
}

void Plan::preload_first(const std::string &library)
{
    put_first(search.preload, library);
}

void Plan::force_libfabric_drop_in()
{
    const std::string dropin = libfabric_drop_in();
    if (access(dropin.c_str(), R_OK) != 0) return findings.push_back(missing(dropin));
    // The preload beats every RPATH. The folder serves a dlopen of libfabric.so, and a script that
    // sets LD_PRELOAD anew.
    search_first(folder_of(dropin));
    if (dropin.find(' ') == std::string::npos) preload_first(dropin); // LD_PRELOAD cannot quote.
}

Plan plan_for(const std::string &path, Purpose purpose)
{
    try {
        const ElfFile file(path);
        if (!file.is_native())
            throw BadFile(path + " is built for another kind of processor",
                          "build it for this machine");
        return plan_for(file, purpose);
    } catch (const OpaqueProgram &error) {
        return with_finding({Verdict::warning, error.what(), error.cure()});
    } catch (const BadFile &error) {
        return with_finding({Verdict::fault, error.what(), error.cure()});
    }
}

Plan plan_with(const std::string &path, const std::string &dropin)
{
    if (!has_dropin(dropin))
        return with_finding(
            {Verdict::fault, "this ofishim has no drop-in for " + dropin, rebuild_cure()});
    if (obstacle obstacle{}; !is_within_reach(path.c_str(), &obstacle))
        return with_finding({Verdict::fault, obstacle.cause, obstacle.cure});
    Plan plan;
    plan.search_first(dropin_folder(dropin));
    return plan;
}

} // namespace ofishim::tool
