// Doctor under a launcher: every host is checked, compared with the others, and linked to them.
#pragma once

#include "tool/commands.hpp"
#include "tool/doctor/checkup.hpp"
#include "tool/doctor/job.hpp"

namespace ofishim::tool {

// Both are collective. `own` is this host's report, on one rank of each host.
// Rank 0 fills `checkup`, which keeps what was found before a JobFault.
void lead_cluster_check(const Job &job, const DoctorOptions &options, const Host &own,
                        Checkup &checkup);
void follow_cluster_check(const Job &job, const DoctorOptions &options,
                          const std::optional<Host> &own);

} // namespace ofishim::tool
