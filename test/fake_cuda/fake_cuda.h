/* What the fake CUDA driver exports beyond the real one's calls. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Of this process: "copies" and "kernels" started, "objects" open, "imports" made, "failures"
 * injected, "pointer_queries" made, and allocations "freed_while_mapped" by another process. */
long fake_cuda_count(const char *name);
/* Makes that call from now fail, counting from 1. Calls that free or describe are not counted. */
void fake_cuda_fail_call(long number);

struct fake_cuda_view {
    void *bytes; /* Where a NIC reaches them; null unless they are live, and device or managed
                    memory. */
    int ordinal;
    /* CU_POINTER_ATTRIBUTE_SYNC_MEMOPS has been asked for. Never so of managed memory, which
     * therefore cannot be registered as either kind. */
    int synchronous;
};
struct fake_cuda_view fake_cuda_view(const void *start, size_t length);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
