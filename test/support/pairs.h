// The minimum and maximum of pairs, checked on a window of any kind of memory.
#pragma once

#include "suite.h"

enum { PAIRS = 7001, PAIRS_WINDOW_BYTES = 16 * PAIRS }; // More than is applied at once.

// Collective. Every rank updates the last one's part, which has PAIRS_WINDOW_BYTES.
void check_pairs(struct rank *self, ofishim_window *window);
