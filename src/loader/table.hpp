// The table of a libfabric's calls, fitted to the headers of its caller.
#pragma once

#include "loader/layout.hpp"
#include "loader/source.hpp"

#include <ofishim/loader.h>

namespace ofishim {

// The same arguments give the same table, for the life of the process. Fails with
// OFISHIM_ERR_LIBRARY.
const ofishim_fi_table &table_for(const Source &source, uint32_t header_version);

// The layout of the structs that a library returns, whichever version of a symbol is called.
const AbiLayout &newest_layout(const Source &source, uint32_t version) noexcept;

} // namespace ofishim
