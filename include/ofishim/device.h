/**
 * @file
 * Device memory: CUDA GPUs. Since 1.1.
 *
 * Windows and regions may lie on a device; see ::ofishim_memory_options. The local buffers of
 * one-sided operations, messages, channels and collectives may be device or managed memory, with
 * no option. Lists, layouts, scales and other arguments are host memory.
 *
 * **Synchronisation.** The library uses streams of its own, which do not wait for yours. So finish
 * every kernel and copy that uses a buffer before you pass it, or before a peer accesses it. A
 * kernel that is launched after a flush, or after a get or receive has completed, sees the data.
 * The calling thread's current CUDA context stays as it was. A context in which such memory was
 * allocated must last until ofishim_close().
 */
#ifndef OFISHIM_DEVICE_H
#define OFISHIM_DEVICE_H

#include <ofishim/context.h>

OFISHIM_BEGIN_DECLS

/**
 * Load and start the CUDA driver, and count the devices that this process may use.
 *
 * @retval OFISHIM_ERR_UNSUPPORTED There is no driver or no device. @p count is then 0.
 */
OFISHIM_API ofishim_status ofishim_device_count(int *count) OFISHIM_NOEXCEPT;

/** One device, as a context would use it. */
typedef struct ofishim_device_info {
    size_t struct_size; /**< Set by the caller to `sizeof(ofishim_device_info)`. */
    char name[256];     /**< The driver's name for its model. */
    size_t memory;      /**< All its memory, in bytes. */
    /**
     * Native if ranks of one host map each other's windows; otherwise they send messages. This and
     * the next are absent with native atomics, which allow device memory only in local buffers.
     */
    ofishim_support within_host;
    /** Native if the provider has `FI_HMEM`; otherwise data passes through pinned host buffers. */
    ofishim_support between_hosts;
} ofishim_device_info;

/**
 * Fill @p info for the device with that number, as far as its `struct_size` reaches. Like
 * ofishim_get_info(), it loads libfabric if the job has not needed it.
 *
 * @retval OFISHIM_ERR_UNSUPPORTED There is no driver or no device, or `OFISHIM_DEVICE` is `off`.
 * @retval OFISHIM_ERR_ARGUMENT    There is no device with that number.
 */
OFISHIM_API ofishim_status ofishim_device_get_info(ofishim_context *context, int device,
                                                   ofishim_device_info *info) OFISHIM_NOEXCEPT;

/** Like memmove(), between any kinds of local memory. It returns when the bytes are there. */
OFISHIM_API ofishim_status ofishim_copy(ofishim_context *context, void *destination,
                                        const void *source, size_t length) OFISHIM_NOEXCEPT;

OFISHIM_END_DECLS
#endif
