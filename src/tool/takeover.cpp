#include "tool/takeover.hpp"

#include "tool/installation.hpp"

#include <algorithm>
#include <cstdlib>

namespace ofishim::tool {

std::optional<Finding> mpi_obstacle(const Mpi &mpi)
{
    if (mpi.holder == nullptr)
        return Finding{Verdict::fault, "the program's MPI is not found",
                       "load its module, or put its folder on LD_LIBRARY_PATH"};
    if (mpi.family.empty())
        return Finding{Verdict::fault, "no drop-in can be built for that MPI",
                       "build the program with Open MPI or an MPI of the MPICH family"};
    if (!has_dropin(mpi.family))
        return Finding{Verdict::fault,
                       "the program is built for another MPI: this ofishim has no drop-in for " +
                           mpi.family,
                       rebuild_cure()};
    return std::nullopt;
}

Finding examine_mpi_windows(const Mpi &mpi)
{
    if (!is_mpi_drop_in_wanted())
        return {Verdict::fault, "OFISHIM_MPI is off, so its windows are left to MPI", "unset it"};
    if (const auto fault = mpi_obstacle(mpi)) return *fault;
    if (mpi.holder->user == nullptr)
        return {Verdict::fault, "its MPI is not a shared library", "link it with a shared MPI"};
    return {Verdict::fine, "`ofishim run` serves its one-sided MPI calls, with\n" +
                               dropin_folder(mpi.family) + "/" MPI_DROP_IN_FILE};
}

std::string relink_advice(const Armci &armci, const Mpi &mpi)
{
    if (mpi.family.empty() || !has_dropin(mpi.family))
        return rebuild_cure() + "\nThen ask again, for the flags to relink with.";
    const std::string folder = dropin_folder(mpi.family);
    if (armci.abi == ABI_UNKNOWN)
        return "rebuild Global Arrays with " + shell_quote("--with-armci=" + folder + "/comex");
    const std::string lib = folder + (armci.abi == ABI_COMEX ? "/comex/lib" : "/armci-mpi/lib");
    // GNU ld before 2.35 does not look beside a linker script for the files that it names.
    return "relink it, with this in place of its -larmci and -lcomex flags:\n" +
           shell_quote("-L" + lib) + " " + shell_quote(lib + "/libarmci.a");
}

Finding to_finding(const obstacle &obstacle, const Armci &armci, const Mpi &mpi)
{
    return {Verdict::fault, obstacle.cause,
            obstacle.cure == relink_cure ? relink_advice(armci, mpi) : obstacle.cure};
}

Finding examine_takeover(const Armci &armci, const Mpi &mpi)
{
    const elf_image &image = armci.holder->file->image();
    obstacle obstacle{};
    if (!is_replaceable(&image, {true, false, armci.abi}, &obstacle))
        return to_finding(obstacle, armci, mpi);
    if (const auto fault = mpi_obstacle(mpi)) return *fault;
    if (mpi.holder->user == nullptr)
        return {Verdict::fault, "its MPI is not a shared library", relink_advice(armci, mpi)};

    const ElfFile dropin(dropin_folder(mpi.family) + "/" + takeover_module(armci.abi));
    entry_points entries{};
    const bool found = find_entry_points(&image, dropin.symbols(), &entries, &obstacle);
    const auto served = std::count_if(entries.list, entries.list + entries.count,
                                      [](const entry_point &entry) { return entry.counterpart; });
    std::free(entries.list);
    if (!found || !may_write_code(&obstacle)) return to_finding(obstacle, armci, mpi);
    return {Verdict::fine, "`ofishim run` serves it by a takeover: in memory, " +
                               std::to_string(served) + " functions jump to\n" + dropin.path()};
}

} // namespace ofishim::tool
