#include "dropin/mpi/coarrays.hpp"

#include "loader/loaded_files.hpp"

#include <algorithm>
#include <cstring>
#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <link.h>
#include <span>
#include <string_view>

namespace ofishim::mpi {
namespace {

// AddressSanitizer's memmem would stop a program at the first gap between its constants.
decltype(&memmem) plain_memmem()
{
    static void *const found = dlsym(dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD), "memmem");
    return reinterpret_cast<decltype(&memmem)>(found);
}

// `caf` links the runtime in, and a stripped program keeps no symbol of it. This is a message of
// all its releases.
bool holds_its_message(const dl_phdr_info &file)
{
    constexpr std::string_view message = "Fortran runtime error on image %d";
    const std::span segments(file.dlpi_phdr, file.dlpi_phnum);
    const auto is_loaded_as = [](unsigned flags) {
        return [flags](const auto &one) { return one.p_type == PT_LOAD && one.p_flags == flags; };
    };
    // Constants lie among the code only if they have no segment of their own.
    const bool apart = std::ranges::any_of(segments, is_loaded_as(PF_R));
    return std::ranges::any_of(segments, [&](const auto &segment) {
        const auto *start = reinterpret_cast<const void *>(file.dlpi_addr + segment.p_vaddr);
        return is_loaded_as(apart ? PF_R : PF_R | PF_X)(segment) &&
               plain_memmem()(start, segment.p_filesz, message.data(), message.size()) != nullptr;
    });
}

bool is_in_program()
{
    if (dlsym(RTLD_DEFAULT, "_gfortran_caf_sendget") != nullptr) return true;
    plain_memmem(); // dlopen cannot be called inside dl_iterate_phdr.
    const auto search_first = [](dl_phdr_info *file, size_t /*size*/, void * /*unused*/) {
        return holds_its_message(*file) ? 1 : -1;
    };
    return dl_iterate_phdr(search_first, nullptr) == 1;
}

} // namespace

void look_for_opencoarrays()
{
    static const bool in_program = is_in_program();
    static constinit LoadSearch library("libcaf_");
    if (in_program || library.finds()) gets_must_block = true;
}

} // namespace ofishim::mpi
