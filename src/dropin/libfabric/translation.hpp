// Carrying hints between generations of libfabric.
#pragma once

#include "dropin/libfabric/real.hpp"

namespace ofishim::drop_in {

// Replaces each hint that the library would reject with one that guarantees at least as much.
void translate_hints(const RealLibrary &real, fi_info &hints) noexcept;

// Whether widened `hints` ask for something through a member that the library would not see.
bool sets_unknown_members(const fi_info &hints, const AbiLayout &library,
                          const AbiLayout &caller) noexcept;

} // namespace ofishim::drop_in
