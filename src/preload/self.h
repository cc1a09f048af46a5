// This library's own file.
#pragma once

#define PRELOAD_NAME "libofishim-preload.so"

// As the loader found it.
const char *own_path(void);
// Which holds the drop-ins' folders too.
const char *own_folder(void);
