// The doctor's checks of one host.
#pragma once

#include "tool/doctor/checkup.hpp"

namespace ofishim::tool {

// Puts, accumulates and gets between two processes: through the provider, and through shared
// memory. It forks, so call it before MPI starts or libfabric loads.
Findings check_transfers();

// Fills the host's facts, settings and findings on the machine, with those `transfers` that apply.
void check_machine(const Findings &transfers, Host &host);

// What `ofishim run` would do with the program: its plan, and then what the loader and the
// preloaded library would make of that.
Findings check_program(const std::string &program);

} // namespace ofishim::tool
