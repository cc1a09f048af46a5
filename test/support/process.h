// What the calling process holds, read from /proc.
#pragma once

#include "job.h"

OFISHIM_BEGIN_DECLS

int count_entries(const char *folder);
int count_descriptors(void);
int count_threads(void);
int count_mappings(void);
// Only those of the library's shared memory, which a sanitizer does not blur.
int count_shared_mappings(void);
// A line of /proc/self/status that is given in kB, such as "VmRSS", in bytes.
size_t memory_figure(const char *name);
// Bytes that malloc() has handed out and not got back.
size_t heap_in_use(void);
// Whether a sanitizer's own memory and threads blur those figures.
bool is_sanitized(void);

OFISHIM_END_DECLS
