// Our settings and ranking, applied to what fi_getinfo returns.
#pragma once

#include "dropin/libfabric/real.hpp"
#include "ofi/owned.hpp"

namespace ofishim::drop_in {

// Frees the entries that the settings leave out, and puts the rest best first. Fails with
// OFISHIM_ERR_SETTING on a provider or subnet that cannot exist.
InfoList select(const RealLibrary &real, uint32_t api_version, InfoList list);

// All that the library has, at `api_version` or at its own: a provider may serve only one of them.
InfoList all_providers(const RealLibrary &real, uint32_t api_version);

} // namespace ofishim::drop_in
