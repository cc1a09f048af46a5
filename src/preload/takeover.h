// Puts the ARMCI of one loaded file on the drop-in.
#pragma once

#include "preload/loaded_file.h"

// Returns if the file holds no ARMCI, or once all of it is replaced. Otherwise it ends the job.
void take_over(const struct loaded_file *file);
