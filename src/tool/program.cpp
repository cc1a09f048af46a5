#include "tool/program.hpp"

#include <algorithm>

namespace ofishim::tool {
namespace {

// Text that each implementation keeps even when it is stripped.
constexpr std::string_view armci_mpi_mark = "ARMCI_STRIDED_METHOD";
constexpr std::string_view comex_mark = "COMEX_SUCCESS == ";
constexpr std::string_view ofishim_mark = "OFISHIM_SHARED_MEMORY";

bool is_armci_library(const Dependency &entry)
{
    const std::string name = base_name(entry.name);
    return entry.user != nullptr && (name.starts_with("libarmci") || name.starts_with("libcomex"));
}

// Not by ARMCI_Malloc: a profiler defines that too, and forwards it to a shared ARMCI.
bool embeds_armci(const Dependency &entry)
{
    return entry.file && !is_armci_library(entry) &&
           (entry.file->defines("PARMCI_Malloc") || entry.file->defines("comex_malloc"));
}

// The weakest sign, since a program may merely set one of ARMCI-MPI's variables.
bool is_stripped_program_with_armci(const Dependency &entry)
{
    return entry.file && entry.user == nullptr &&
           (entry.file->mentions(armci_mpi_mark) || entry.file->mentions(comex_mark));
}

ArmciAbi abi_of(const ElfFile &file)
{
    if (file.mentions(armci_mpi_mark) || file.defines("ARMCIX_Group_dup"))
        return ArmciAbi::armci_mpi;
    if (file.mentions(comex_mark) || file.mentions("comex_malloc") || file.defines("comex_malloc"))
        return ArmciAbi::comex;
    return ArmciAbi::unknown;
}

// Only for a library that is missing: Global Arrays' first ARMCI has ComEx's name too.
ArmciAbi abi_of(const std::string &name)
{
    if (name == "libarmci.so.0" || name == "libcomex.so.0") return ArmciAbi::comex;
    return name == "libarmci.so.1" ? ArmciAbi::armci_mpi : ArmciAbi::unknown;
}

std::string place_of(const Dependency &entry)
{
    return entry.file ? entry.file->path() : entry.name + ", which is not found";
}

} // namespace

bool uses_ofishim(const ElfFile &file)
{
    const Words &needed = file.linkage().needed;
    return std::any_of(needed.begin(), needed.end(),
                       [](const std::string &name) { return name.starts_with("libofishim.so"); }) ||
           file.mentions(ofishim_mark);
}

std::string mpi_family(const ElfFile &file)
{
    if (!file.defines("PMPI_Init")) return "";
    if (file.defines("ompi_mpi_comm_world")) return "openmpi";
    return file.defines("MPIR_Dup_fn") ? "mpich" : "";
}

Mpi find_mpi(const LinkMap &program)
{
    const Dependency *holder = program.defining("PMPI_Init");
    return {holder, holder != nullptr ? mpi_family(*holder->file) : ""};
}

Armci find_armci(const LinkMap &program)
{
    const Dependency *holder = program.find(embeds_armci);
    if (holder == nullptr) holder = program.find(is_armci_library);
    if (holder == nullptr) holder = program.find(is_stripped_program_with_armci);
    if (holder == nullptr) return {};
    if (!holder->file) return {holder, abi_of(base_name(holder->name)), true, false};
    const ElfFile &file = *holder->file;
    const bool ours =
        uses_ofishim(file) && !file.mentions(armci_mpi_mark) && !file.mentions(comex_mark);
    return {holder, abi_of(file), is_armci_library(*holder), ours};
}

std::string describe(const Mpi &mpi)
{
    const char *name = mpi.family == "openmpi" ? "Open MPI"
                       : mpi.family == "mpich" ? "MPICH family"
                                               : "neither Open MPI nor of the MPICH family";
    return std::string("MPI: ") + name + ", in " + place_of(*mpi.holder);
}

std::string describe(const Armci &armci)
{
    const char *abi = armci.abi == ArmciAbi::comex       ? "ComEx ABI"
                      : armci.abi == ArmciAbi::armci_mpi ? "ARMCI-MPI ABI"
                                                         : "an unknown ABI";
    return std::string("ARMCI: ") + (armci.ours ? "ofishim's, " : "") + abi +
           (armci.shared ? ", in " : ", linked statically into ") + place_of(*armci.holder);
}

} // namespace ofishim::tool
