// A context's state, for people who are debugging. It shows no token or key.
#pragma once

#include "base/report.hpp"
#include "runtime/context.hpp"

namespace ofishim {

Report dump(Context &context);

} // namespace ofishim
