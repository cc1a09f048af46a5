// Lookups that this library's own dlsym does not redirect.
#pragma once

// RTLD_NEXT means after this library.
void *plain_dlsym(void *handle, const char *name);
