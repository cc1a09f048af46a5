// The files that the dynamic linker has brought into this process.
#pragma once

#include <array>
#include <climits>
#include <string>
#include <string_view>
#include <vector>

namespace ofishim {

// The paths of those whose names start with `prefix`, in the order that they were loaded.
std::vector<std::string> loaded_files(std::string_view prefix);

bool has_loaded(std::string_view prefix) noexcept;

// The path of the newest. It is a copy, because another thread may unload that file.
std::array<char, PATH_MAX> last_loaded_file() noexcept;

// The path of the first library that is linked to `soname`. Null if the program itself is, or if
// nothing is.
const char *first_library_needing(std::string_view soname) noexcept;

} // namespace ofishim
