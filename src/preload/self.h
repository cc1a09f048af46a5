// This library's own file.
#pragma once

#define PRELOAD_NAME "libofishim-preload.so"

// Its path, as the loader found it.
const char *own_path(void);
// lib/ofishim, which holds the drop-ins' folders too.
const char *own_folder(void);
