// Telling the user why fi_getinfo found nothing.
#pragma once

#include "negotiation/query.hpp"

namespace ofishim::shim {

// Logs what was asked, and what ruled each provider out. It is `hopeless` if our settings leave no
// provider for any query.
void explain_no_data(const Query &query, bool hopeless);

// Likewise for hints that the library cannot see.
void explain_unknown_hint(const ofishim_fi_table &calls);

} // namespace ofishim::shim
