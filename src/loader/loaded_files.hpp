// The files that the dynamic linker has brought into this process.
#pragma once

#include <atomic>
#include <string>
#include <string_view>
#include <vector>

namespace ofishim {

// The paths of those whose names start with `prefix`, in the order that they were loaded.
std::vector<std::string> loaded_files(std::string_view prefix);

bool has_loaded(std::string_view prefix) noexcept;

// has_loaded(), which searches again only after another load.
class LoadSearch {
public:
    explicit constexpr LoadSearch(const char *prefix) noexcept : prefix_(prefix) {}
    [[nodiscard]] bool finds() noexcept;

private:
    const char *prefix_;
    std::atomic<unsigned long long> searched_loads_ = 0; // The count before the last search.
};

// The path of the first library that is linked to `soname`. Null if the program itself is, or if
// nothing is.
const char *first_library_needing(std::string_view soname) noexcept;

} // namespace ofishim
