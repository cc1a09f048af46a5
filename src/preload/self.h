// This library's own file.
#pragma once

#define PRELOAD_NAME "libofishim-preload.so"

// As the loader found it. The drop-ins' folders are beside it.
const char *own_path(void);
