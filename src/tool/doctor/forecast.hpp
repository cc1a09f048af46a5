// What `ofishim run` would do with a program: its plan, and then what the loader and the preloaded
// library would make of that.
#pragma once

#include "tool/finding.hpp"

namespace ofishim::tool {

Findings foresee(const std::string &path);

} // namespace ofishim::tool
