// A loaded libfabric.
#pragma once

#include <cstdint>
#include <string>

struct ofishim_fi_table;

namespace ofishim {

struct Library {
    const ofishim_fi_table *calls; // For the headers that we are built with.
    std::string path;              // "(static)" in static link mode.
    uint32_t version;              // fi_version().
};

// `location` is a file or folder; empty means the libfabric already in the process, else the
// system's search. A library is never unloaded. Fails with OFISHIM_ERR_LIBRARY.
const Library &load_library(const std::string &location);

} // namespace ofishim
