// The reasoning of the preloaded library, which is C. Sharing it keeps doctor's answer the same as
// the job's.
#pragma once

extern "C" {
#include "preload/comex_runtime.h"
#include "preload/debug_symbols.h"
#include "preload/decide.h"
#include "preload/executable.h"
#include "preload/forward.h"
#include "preload/launcher.h"
#include "preload/mpi_calls.h"
#include "preload/self.h"
#include "preload/switches.h"
#include "preload/unreachable.h"
}
