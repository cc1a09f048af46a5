// Where libfabric's exported symbols come from: a shared library, or the link editor.
#pragma once

#include <atomic>
#include <string>

namespace ofishim {

// One libfabric in this process. It is never destroyed.
struct Source {
    std::string path;
    void *handle = nullptr;                 // Null in static link mode.
    bool borrowed = true;                   // It was in the process before we asked for it.
    mutable std::atomic<bool> asked{false}; // A fi_getinfo has returned, so providers are loaded.

    // `name` at version `node`, or at its default one if `node` is null. Null if there is none.
    [[nodiscard]] void *find(const char *name, const char *node) const noexcept;
};

// Sets `function` to the symbol, or to null; returns whether there is one.
template <class Function>
bool look_up(Function &function, const Source &source, const char *name, const char *node)
{
    void *address = source.find(name, node);
    if (address == nullptr) address = source.find(name, nullptr); // A build without versions.
    function = reinterpret_cast<Function>(address);
    return address != nullptr;
}

constexpr const char *location_variables = "OFISHIM_LIBRARY (or COMEX_OFI_LIBRARY)";

// As load_library().
const Source &open_source(const std::string &location);

// Only our own libfabric.so.1 exports this.
constexpr const char *drop_in_marker = "ofishim_libfabric_drop_in";

} // namespace ofishim
