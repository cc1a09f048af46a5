// What the program would run on without ofishim.
#pragma once

extern "C" {
#include "preload/comex_runtime.h"
}

namespace ofishim::armci {

// For a program of ComEx's ABI. Each of swap/, takeover/ and relink/ learns it in its own way.
comex_runtime original_runtime();

} // namespace ofishim::armci
