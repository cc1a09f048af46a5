// A loaded libfabric.
#pragma once

#include <cstdint>
#include <string>

struct ofishim_fi_table;

namespace ofishim {

struct Source;

struct Library {
    const ofishim_fi_table *calls; // At FABRIC_1.3: touch no member newer than libfabric 1.18.
    std::string path;              // "(static)" in static link mode.
    uint32_t version;              // fi_version().
    const Source *source = nullptr;
    uint32_t callers_api = 0; // Set, with a program's own `calls`, to ask on that program's behalf.

    // It is known to have yet to read its variables, which it does only once.
    [[nodiscard]] bool is_unstarted() const noexcept;
    [[nodiscard]] uint32_t api_version() const noexcept; // What to ask fi_getinfo for.
};

// `location` is a file or folder; empty means the libfabric already in the process, else the
// system's search. A library is never unloaded. Fails with OFISHIM_ERR_LIBRARY.
const Library &load_library(const std::string &location);

} // namespace ofishim
