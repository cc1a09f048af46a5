// Telling the user how negotiation went.
#pragma once

#include "negotiation/negotiation.hpp"
#include "negotiation/survey.hpp"

namespace ofishim {

// Every offer, with why it lost to `chosen`. `atomics` is the second endpoint's, or null.
std::vector<Candidate> list_candidates(const Survey &survey, const Offer &chosen,
                                       const Offer *atomics);

// Empty unless `chosen` replaces a faster provider, a network that failed the connectivity check,
// or something that the user asked for; or FI_PROVIDER is mistyped.
std::string fallback_warning(const Survey &survey, const Settings &settings, JobShape job,
                             const Offer &chosen);

// Fails with OFISHIM_ERR_NO_PROVIDER, saying why each provider lost.
[[noreturn]] void fail_without_provider(const Library &library, const Survey &survey,
                                        const Settings &settings);

} // namespace ofishim
