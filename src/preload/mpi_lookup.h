// Lookups that this library's own dlsym does not redirect.
#pragma once

// RTLD_NEXT means after this library.
void *plain_dlsym(void *handle, const char *name);

// A tool that wraps dlsym itself asks dlvsym for the C library's, which would not redirect. In a
// file that names MPI's functions, this takes the place of dlvsym.
void *dlvsym_stand_in(void);
