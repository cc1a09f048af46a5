// The doctor's checks of one host.
#pragma once

#include "tool/doctor/checkup.hpp"

#include <ofishim/ofishim.hpp>

namespace ofishim::tool {

// Puts, accumulates and gets between two processes: through the provider, and through shared
// memory. It forks, so call it before MPI starts or libfabric loads.
Findings check_transfers();

// For a job of doctor's own. check_machine shows the library's warnings once.
inline void silence_library()
{
    ofishim_set_log_hook([](void *, ofishim_log_level, const char *) {}, nullptr);
}

// Fills the host's facts, settings and findings on the machine, with those `transfers` that apply.
void check_machine(const Findings &transfers, Host &host);

// What `ofishim run` would do with the program: its plan, and then what the loader and the
// preloaded library would make of that.
Findings check_program(const std::string &program);

} // namespace ofishim::tool
