// Our settings and ranking, applied to what fi_getinfo returns.
#pragma once

#include "dropin/libfabric/real.hpp"
#include "fabric/owned.hpp"

namespace ofishim::drop_in {

// Frees the entries that the settings leave out, and puts the rest best first. Fails with
// OFISHIM_ERR_SETTING on a provider or subnet that cannot exist.
InfoList select(const Real &real, InfoList list);

// All that the library has, for its own API version.
InfoList everything(const Real &real);

} // namespace ofishim::drop_in
