// The hints with which a survey asks libfabric for its offers.
#pragma once

#include "ofi/owned.hpp"

namespace ofishim {

// Hints for an endpoint with `caps`, and with whatever else `own`, a plain caller's hints, ask for.
// `own` may be null.
InfoList survey_hints(const Library &library, uint64_t caps, const fi_info *own);

// Fails unless survey_hints() can build on them.
void check_plain_hints(const fi_info &hints);

// Where the hints offer no mr_mode, libfabric may answer with an entry that peers cannot access.
bool lost_remote_access(const fi_info &hints, const fi_info &answer);

} // namespace ofishim
