// OFISHIM_STATS: a summary of the job's traffic through the log hook, or each rank's as JSON.
#pragma once

#include "base/group.hpp"
#include "base/settings.hpp"

namespace ofishim {

class Context;

// So that a mistyped path stops a job at its start, and does not lose its figures at the end.
void require_statistics_writable(const Settings &settings, const Group &group);

// Collective if `group_intact`; otherwise a summary covers this rank alone.
void report_statistics(Context &context, bool group_intact);

} // namespace ofishim
