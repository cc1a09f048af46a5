// Why fi_getinfo found nothing.
#pragma once

#include "dropin/libfabric/query.hpp"

namespace ofishim::drop_in {

// Lines, each after a newline, that say what was asked and what ruled each provider out. The
// library itself decides: it is asked again with the hints added one at a time.
std::string explain_no_data(const RealLibrary &real, const Query &query);

} // namespace ofishim::drop_in
