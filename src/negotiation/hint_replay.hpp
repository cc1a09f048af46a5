// Which hint rules a provider out. The library itself decides: it is asked again with the hints
// added one at a time.
#pragma once

#include "negotiation/query.hpp"

#include <map>
#include <string>
#include <vector>

namespace ofishim {

struct HintEffects {
    std::vector<std::string> hints;                  // All that were given, in words.
    std::map<std::string, std::string> ruled_out_by; // By provider. Empty for one that meets them.
};

// `existing` lists the providers to follow.
HintEffects replay_hints(const Query &query, const fi_info *existing);

} // namespace ofishim
