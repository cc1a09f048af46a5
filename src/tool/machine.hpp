// The doctor's checks of this machine.
#pragma once

#include "tool/finding.hpp"

namespace ofishim::tool {

Findings check_machine();

} // namespace ofishim::tool
