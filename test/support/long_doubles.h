// Accumulates of OFISHIM_LONG_DOUBLE, from all ranks at once.
#pragma once

#include "data.h"

// Collective. The last rank's part must have 8 KiB.
void check_long_doubles(struct rank *self, ofishim_window *window);
