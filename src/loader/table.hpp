// The table of a libfabric's calls, fitted to the headers of its caller.
#pragma once

#include "loader/layout.hpp"
#include "loader/source.hpp"

#include <ofishim/loader.h>

#include <utility>

namespace ofishim {

// One library as seen through one generation of headers.
struct Binding {
    const Source *source;
    const AbiLayout *caller;
    const AbiLayout *library; // Of the structs that it returns, whichever symbol version is called.
    size_t slot;              // Below max_bindings, and no other binding's.
    ofishim_fi_table calls;   // They give libfabric's own answers.
};

// The same arguments give the same binding, for the life of the process. Fails with
// OFISHIM_ERR_LIBRARY.
const Binding &binding_for(const Source &source, uint32_t header_version);

// The same for the library at `location`, as load_library() finds it, and a caller's own argument.
const Binding &load_binding(uint32_t header_version, const std::string &location);

// Whether this thread is in a binding's getinfo or fabric, where layered providers call those too.
bool is_inside_libfabric() noexcept;

constexpr size_t max_bindings = 32;

// A C function pointer carries no state, so each slot needs functions of its own. This calls
// `install` with `slot` as its template argument.
template <class Install> void with_constant_slot(size_t slot, Install install)
{
    const auto among = [&]<size_t... Slot>(std::index_sequence<Slot...>)
    {
        ((slot == Slot ? install.template operator()<Slot>() : void()), ...);
    };
    among(std::make_index_sequence<max_bindings>{});
}

} // namespace ofishim
