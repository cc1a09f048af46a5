// /etc/ld.so.cache, the one part of the dynamic linker's search that dlinfo() does not report.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ofishim {

// The files that the cache lists for `soname`, for any architecture, in the linker's order of
// preference. Builds that need particular processor features are left out.
std::vector<std::string> cached_paths_of(std::string_view soname);

} // namespace ofishim
