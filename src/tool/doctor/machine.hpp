// The doctor's checks of this machine.
#pragma once

#include "tool/doctor/host.hpp"

namespace ofishim::tool {

std::string host_name();

// Small jobs of two processes. It forks, so call it before MPI starts or libfabric loads.
Findings check_transfers();

// Fills the host's facts, settings and findings on the machine, with those `transfers` that apply.
void check_machine(const Findings &transfers, Host &host);

} // namespace ofishim::tool
