#include "tool/program/runtimes.hpp"

#include <algorithm>

namespace ofishim::tool {
namespace {

bool is_armci_library(const Dependency &entry)
{
    const std::string name = base_name(entry.name);
    return entry.user != nullptr && (name.starts_with("libarmci") || name.starts_with("libcomex"));
}

held_armci held_by(const Dependency &entry)
{
    return may_hold_armci(entry) ? recognise_armci(&entry.file->image()) : held_armci{};
}

bool embeds_armci(const Dependency &entry)
{
    return !is_armci_library(entry) && held_by(entry).present;
}

comex_runtime runtime_of(const ElfFile &file)
{
    elf_image image = file.image();
    identify_armci(file.path().c_str(), &image);
    const comex_runtime runtime = recognise_comex_runtime(&image);
    free_debug_symbols(&image);
    return runtime;
}

std::string place_of(const Dependency &entry)
{
    return entry.file ? entry.file->path() : entry.name + ", which is not found";
}

} // namespace

armci_abi abi_of_drop_in(const std::string &name)
{
    if (name == "libarmci.so.0" || name == "libcomex.so.0") return ABI_COMEX;
    return name == "libarmci.so.1" ? ABI_ARMCI_MPI : ABI_UNKNOWN;
}

bool may_hold_armci(const Dependency &entry)
{
    const bool is_program = entry.user == nullptr;
    return entry.file && (is_program || !is_mpi_library(entry.name.c_str())) &&
           ::may_hold_armci(entry.file->image().dynamic.names, is_program);
}

bool uses_ofishim(const ElfFile &file)
{
    const auto is_ours = [](const std::string &name) { return name.starts_with("libofishim.so"); };
    return std::ranges::any_of(file.needed(), is_ours) || file.mentions("OFISHIM_SHARED_MEMORY");
}

const mpi_family *family_of(const ElfFile &file)
{
    return file.defines("PMPI_Init") ? recognise_mpi(file.path().c_str(), file.symbols()) : nullptr;
}

Mpi find_mpi(const LinkMap &program)
{
    const Dependency *holder = program.defining("PMPI_Init");
    return {holder, holder != nullptr ? family_of(*holder->file) : nullptr};
}

Armci find_armci(const LinkMap &program)
{
    const Dependency *holder = program.find(embeds_armci);
    if (holder == nullptr) holder = program.find(is_armci_library);
    return holder != nullptr ? armci_in(*holder) : Armci{};
}

Armci armci_in(const Dependency &holder)
{
    // A name is only a last resort: Global Arrays' older ARMCI is called libarmci.so.0 too.
    if (!holder.file) return {&holder, abi_of_drop_in(base_name(holder.name)), true, false};
    const held_armci held = held_by(holder);
    return {&holder, held.abi, is_armci_library(holder), held.ours};
}

std::string describe(const Mpi &mpi)
{
    const char *name =
        mpi.family != nullptr ? mpi.family->name : "neither Open MPI nor of the MPICH family";
    return std::string("MPI: ") + name + ", in " + place_of(*mpi.holder);
}

std::string describe(const Armci &armci)
{
    const char *abi = armci.abi == ABI_COMEX       ? "ComEx ABI"
                      : armci.abi == ABI_ARMCI_MPI ? "ARMCI-MPI ABI"
                                                   : "an unknown ABI";
    const auto &file = armci.holder->file;
    const bool is_two_sided = file && runtime_of(*file) == RUNTIME_TWO_SIDED;
    return std::string("ARMCI: ") + (armci.ours ? "ofishim's, " : "") + abi +
           (is_two_sided ? " on MPI-TS, whose order is kept" : "") +
           (armci.shared ? ", in " : ", linked statically into ") + place_of(*armci.holder);
}

} // namespace ofishim::tool
