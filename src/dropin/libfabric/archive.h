// What the two ofishim-fabric archives share.
#pragma once

#include <ofishim/loader.h>

// The table of ofishim_load. If that fails, the first call prints why, and every call of the table
// that it gives then fails.
const ofishim_fi_table *ofishim_fabric_table(void);
