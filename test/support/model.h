// Random operations, compared exactly with a serial model. TEST_SEED chooses them.
#pragma once

#include "data.h"

OFISHIM_BEGIN_DECLS

// Collective: each rank makes `operations` operations, on slices of every rank that are its alone.
void run_model(struct rank *self, long operations);
// Likewise with most parts of the windows, and most local buffers, on devices.
void run_model_on_devices(struct rank *self, long operations);

OFISHIM_END_DECLS
