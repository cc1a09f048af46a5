#include "loader/loaded_files.hpp"

#include <algorithm>
#include <link.h>
#include <span>

namespace ofishim {
namespace {

// Whether `visit` is true of any file. It must not throw, since the dynamic linker holds its lock.
template <class Visit> bool visit_loaded(Visit visit) noexcept
{
    const auto call = [](dl_phdr_info *file, size_t /*size*/, void *user) {
        return (*static_cast<Visit *>(user))(*file) ? 1 : 0;
    };
    return dl_iterate_phdr(call, &visit) != 0;
}

bool is_named(const dl_phdr_info &file, std::string_view prefix) noexcept
{
    const std::string_view path = file.dlpi_name;
    return path.substr(path.rfind('/') + 1).starts_with(prefix);
}

bool needs(const dl_phdr_info &file, std::string_view soname) noexcept
{
    const std::span segments(file.dlpi_phdr, file.dlpi_phnum);
    const auto dynamic = std::ranges::find(segments, uint32_t{PT_DYNAMIC}, &Elf64_Phdr::p_type);
    if (dynamic == segments.end()) return false;
    const std::span entries(reinterpret_cast<const Elf64_Dyn *>(file.dlpi_addr + dynamic->p_vaddr),
                            dynamic->p_memsz / sizeof(Elf64_Dyn));
    const auto table = std::ranges::find(entries, DT_STRTAB, &Elf64_Dyn::d_tag);
    if (table == entries.end()) return false;
    // The dynamic linker relocates this entry only where it may write to it.
    const uintptr_t address = table->d_un.d_ptr;
    const auto *names =
        reinterpret_cast<const char *>(address + (address < file.dlpi_addr ? file.dlpi_addr : 0));
    return std::ranges::any_of(entries, [&](const Elf64_Dyn &entry) {
        return entry.d_tag == DT_NEEDED && soname == names + entry.d_un.d_val;
    });
}

} // namespace

std::vector<std::string> loaded_files(std::string_view prefix)
{
    size_t count = 0;
    visit_loaded([&](const dl_phdr_info &) { return ++count == 0; });
    std::vector<const char *> paths;
    paths.reserve(count);
    visit_loaded([&](const dl_phdr_info &file) {
        if (is_named(file, prefix)) paths.push_back(file.dlpi_name);
        return paths.size() == count;
    });
    return {paths.begin(), paths.end()};
}

bool has_loaded(std::string_view prefix) noexcept
{
    return visit_loaded([&](const dl_phdr_info &file) { return is_named(file, prefix); });
}

bool LoadSearch::finds() noexcept
{
    unsigned long long loads = 0; // A library that the search misses comes later.
    visit_loaded([&](const dl_phdr_info &file) {
        loads = file.dlpi_adds;
        return true;
    });
    if (loads == searched_loads_.load(std::memory_order_relaxed)) return false;
    if (has_loaded(prefix_)) return true;
    searched_loads_.store(loads, std::memory_order_relaxed);
    return false;
}

const char *first_library_needing(std::string_view soname) noexcept
{
    const char *path = nullptr;
    visit_loaded([&](const dl_phdr_info &file) {
        if (!needs(file, soname)) return false;
        if (*file.dlpi_name != '\0') path = file.dlpi_name;
        return true;
    });
    return path;
}

} // namespace ofishim
