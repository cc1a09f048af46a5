// Where a libfabric may be. These are needed only where dlopen("libfabric.so.1") cannot answer:
// when that name leads to our own drop-in, or the user has named a folder.
#pragma once

#include <string>
#include <vector>

namespace ofishim {

constexpr const char *libfabric_soname = "libfabric.so.1";

// Every libfabric.so.1 that the dynamic linker could find, in its own order, except builds
// that need particular processor features.
std::vector<std::string> installed_libfabrics();

// The libfabric in `folder`, or in its lib or lib64; empty if there is none.
std::string libfabric_in(const std::string &folder);

} // namespace ofishim
