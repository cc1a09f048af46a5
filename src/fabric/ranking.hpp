// Which offers a job may use, and in what order.
#pragma once

#include "fabric/survey.hpp"

namespace ofishim {

// Sorts best first, and gives each offer that may not be used its reason.
void rank_offers(std::vector<Offer> &offers, const Settings &settings, JobShape job);

} // namespace ofishim
