#include "tool/plan.hpp"

#include "tool/installation.hpp"
#include "tool/program.hpp"

#include <sys/stat.h>
#include <unistd.h>

namespace ofishim::tool {
namespace {

constexpr const char *libfabric_name = "libfabric.so.1";

class Planner {
public:
    explicit Planner(const ElfFile &file)
        : file_(file), program_(file, Search{}), mpi_(find_mpi(program_)),
          armci_(find_armci(program_))
    {
    }

    Plan decide() &&
    {
        if (mpi_.holder != nullptr) note(Verdict::fine, describe(mpi_));
        if (armci_.holder != nullptr) note(Verdict::fine, describe(armci_));
        choose();
        check_libraries();
        return std::move(plan_);
    }

private:
    void note(Verdict verdict, std::string text, std::string cure = "")
    {
        plan_.findings.push_back({verdict, std::move(text), std::move(cure)});
    }

    void choose()
    {
        if (armci_.holder != nullptr && armci_.shared) return replace_armci();
        if (armci_.holder != nullptr && !armci_.ours) return advise_on_static_armci();
        if (armci_.ours || uses_ofishim(file_) || program_.named("libofishim.so.1") != nullptr)
            return use_own_library();
        if (program_.named(libfabric_name) != nullptr || opens_libfabric())
            return replace_libfabric();
        if (file_.linkage().needed.empty())
            return note(Verdict::fault,
                        "the program is linked statically, so no library of it can be replaced",
                        "link it dynamically, then ask again");
        note(Verdict::fault, "the program uses neither ARMCI nor libfabric",
             "if it starts another program or loads a plug-in that does, name the drop-in:\n"
             "ofishim run --dropin NAME, with one of: " +
                 join(installed_dropins(), ", "));
    }

    [[nodiscard]] bool opens_libfabric() const { return file_.mentions("libfabric.so"); }

    void use_own_library()
    {
        note(Verdict::fine, "the program is linked with ofishim already, and needs no drop-in");
        const Dependency *library = program_.named("libofishim.so.1");
        if (library != nullptr && !library->file) plan_.search_first(library_folder());
    }

    [[nodiscard]] std::string relink_cure() const
    {
        if (mpi_.family.empty() || !has_dropin(mpi_.family))
            return rebuild_cure() + "\nThen ask again, for the flags to relink with.";
        const std::string folder = dropin_folder(mpi_.family);
        if (armci_.abi == ArmciAbi::unknown)
            return "rebuild Global Arrays with " + shell_quote("--with-armci=" + folder + "/comex");
        const std::string lib =
            folder + (armci_.abi == ArmciAbi::comex ? "/comex/lib" : "/armci-mpi/lib");
        // GNU ld before 2.35 does not look beside a linker script for the files that it names.
        return "relink it, with this in place of its -larmci and -lcomex flags:\n" +
               shell_quote("-L" + lib) + " " + shell_quote(lib + "/libarmci.a");
    }

    void advise_on_static_armci()
    {
        // ComEx's own libfabric port, which the libfabric drop-in can still serve.
        const bool reachable = opens_libfabric();
        note(reachable ? Verdict::warning : Verdict::fault,
             "ARMCI is linked statically, so no drop-in can replace it", relink_cure());
        if (!reachable) return;
        plan_.shortfall = plan_.findings.back();
        replace_libfabric();
    }

    void replace_armci()
    {
        const std::string name = base_name(armci_.holder->name);
        const bool matches = armci_.abi == ArmciAbi::comex
                                 ? name == "libarmci.so.0" || name == "libcomex.so.0"
                                 : armci_.abi == ArmciAbi::armci_mpi && name == "libarmci.so.1";
        if (!matches)
            return note(Verdict::fault, "no drop-in has both that ABI and the name " + name,
                        relink_cure());
        if (mpi_.holder == nullptr)
            return note(Verdict::fault, "the program's MPI is not found",
                        "load its module, or put its folder on LD_LIBRARY_PATH");
        if (mpi_.family.empty())
            return note(Verdict::fault, "no drop-in can be built for that MPI",
                        "build the program with Open MPI or an MPI of the MPICH family");
        if (!has_dropin(mpi_.family))
            return note(Verdict::fault,
                        "the program is built for another MPI: this ofishim has no drop-in for " +
                            mpi_.family,
                        rebuild_cure());
        const std::string path = dropin_folder(mpi_.family) + "/" + name;
        if (is_installed(path) && shares_mpi(path)) replace(*armci_.holder, path);
    }

    // One family has several library names, and a process must not load two of them.
    bool shares_mpi(const std::string &dropin)
    {
        const ElfFile file(dropin);
        const Dependency *mpi = mpi_.holder;
        for (const std::string &needed : file.linkage().needed) {
            if (!needed.starts_with("libmpi") || program_.named(needed) != nullptr) continue;
            note(Verdict::fault,
                 "the program is built for another MPI: it has " + base_name(mpi->name) +
                     ", and the drop-in needs " + needed,
                 rebuild_cure());
            return false;
        }
        return true;
    }

    void replace_libfabric()
    {
        const std::string path = dropin_folder("libfabric") + "/" + libfabric_name;
        if (!is_installed(path)) return;
        const Dependency *library = program_.named(libfabric_name);
        if (library == nullptr) {
            note(Verdict::fine, "libfabric: opened by the program at run time");
            return replace(Dependency{libfabric_name}, path);
        }
        if (library->file && !uses_ofishim(*library->file)) {
            note(Verdict::fine, "libfabric: " + library->file->path() + ", needed by " +
                                    base_name(library->user->name));
            plan_.libfabric = real_path(library->file->path());
        }
        replace(*library, path);
    }

    bool is_installed(const std::string &dropin)
    {
        if (access(dropin.c_str(), R_OK) == 0) return true;
        note(Verdict::fault, dropin + " is missing", "install ofishim again");
        return false;
    }

    void replace(const Dependency &library, const std::string &dropin)
    {
        if (changes_identity())
            return note(Verdict::fault,
                        "the program is setuid or setgid, so the loader ignores LD_LIBRARY_PATH",
                        "run a copy without those bits");
        const bool in_effect = library.file && real_path(library.file->path()) == real_path(dropin);
        plan_.search_first(folder_of(dropin));
        if (library.pinned_by != nullptr && !in_effect) return preload(library, dropin);
        note(Verdict::fine, "the drop-in " + dropin + " applies, by `ofishim run` or by\n" +
                                "export LD_LIBRARY_PATH=" + shell_quote(folder_of(dropin)) +
                                "${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}");
    }

    void preload(const Dependency &library, const std::string &dropin)
    {
        const std::string &owner = library.pinned_by->file->path();
        const bool by_path = library.name.find('/') != std::string::npos;
        const std::string text = base_name(library.name) + " is pinned by " +
                                 (by_path ? "its full path in " : "the RPATH of ") + owner +
                                 ", so LD_LIBRARY_PATH alone cannot replace it";
        const std::string cure =
            by_path ? "patchelf --replace-needed " + shell_quote(library.name) + " " +
                          shell_quote(base_name(library.name)) + " " + shell_quote(owner)
                    : "relink " + base_name(owner) + " with -Wl,--enable-new-dtags";
        // LD_PRELOAD has no way to quote a space.
        if (dropin.find(' ') != std::string::npos) return note(Verdict::fault, text, cure);
        note(Verdict::warning, text, "use `ofishim run`, which preloads the drop-in; or\n" + cure);
        std::string &list = plan_.search.preload;
        list = dropin + (list.empty() ? "" : ":") + list;
        // Our libcomex needs our libarmci, which the same RPATH would otherwise supply.
        if (base_name(dropin) == "libcomex.so.0")
            list = folder_of(dropin) + "/libarmci.so.0:" + list;
    }

    [[nodiscard]] bool changes_identity() const
    {
        struct stat status {};
        return stat(file_.path().c_str(), &status) == 0 &&
               (((status.st_mode & S_ISUID) != 0 && status.st_uid != getuid()) ||
                ((status.st_mode & S_ISGID) != 0 && status.st_gid != getgid()));
    }

    // Whether the program would start with the plan in force.
    void check_libraries()
    {
        const LinkMap planned(file_, plan_.search);
        for (const Dependency &entry : planned.entries()) {
            // Only a warning: the real loader knows of places that we do not.
            if (!entry.file)
                note(Verdict::warning, entry.trouble,
                     "load its module, or put the folder of a sound copy on LD_LIBRARY_PATH");
            else if (const std::string family = mpi_family(*entry.file);
                     !family.empty() && !mpi_.family.empty() && family != mpi_.family)
                note(Verdict::fault,
                     base_name(entry.user->name) + " is built for another MPI: it needs " +
                         entry.file->path(),
                     "build the program and all its libraries with one MPI");
        }
    }

    const ElfFile &file_;
    const LinkMap program_;
    const Mpi mpi_;
    const Armci armci_;
    Plan plan_;
};

} // namespace

void Plan::search_first(const std::string &folder)
{
    if (folder.find_first_of(":;") != std::string::npos)
        findings.push_back({Verdict::fault, "LD_LIBRARY_PATH cannot name " + folder,
                            "move ofishim to a folder with no colon or semicolon in its path"});
    // An empty entry would add the working folder.
    search.library_path = folder + (search.library_path.empty() ? "" : ":") + search.library_path;
}

Plan plan_for(const std::string &path)
{
    try {
        const ElfFile file(path);
        if (!file.is_native())
            throw BadFile(path + " is built for another kind of processor",
                          "build it for this machine");
        return Planner(file).decide();
    } catch (const BadFile &error) {
        Plan plan;
        plan.findings.push_back({Verdict::fault, error.what(), error.cure()});
        return plan;
    }
}

Plan plan_with(const std::string &dropin)
{
    Plan plan;
    if (has_dropin(dropin))
        plan.search_first(dropin_folder(dropin));
    else
        plan.findings.push_back(
            {Verdict::fault, "this ofishim has no drop-in for " + dropin, rebuild_cure()});
    return plan;
}

} // namespace ofishim::tool
