// A real job of two processes on this host.
#pragma once

#include "tool/finding.hpp"

namespace ofishim::tool {

// Puts, accumulates and gets, and checks the data. It forks, so call it before loading libfabric.
Finding check_transfer(bool shared_memory);

} // namespace ofishim::tool
