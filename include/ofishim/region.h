/**
 * @file
 * Regions: memory that is registered for remote access at any time, with no collective call.
 *
 * The owner registers memory and exports a key. A peer imports the key, and then uses the calls of
 * rma.h on ofishim_address_space() with the owner's peer number and the owner's addresses.
 */
#ifndef OFISHIM_REGION_H
#define OFISHIM_REGION_H

#include <ofishim/window.h>

OFISHIM_BEGIN_DECLS

/** Registered memory of this process. */
typedef struct ofishim_region ofishim_region;

/** Bytes in an ::ofishim_key. */
#define OFISHIM_KEY_SIZE 256

/**
 * Grants access to one region. It is a plain, versioned and checksummed value that needs no
 * serialization. It holds the region's bounds and random keys, and nothing that its importer
 * dereferences.
 */
typedef struct ofishim_key {
    unsigned char bytes[OFISHIM_KEY_SIZE]; /**< Opaque. */
} ofishim_key;

/**
 * Register @p length bytes at @p base for remote access. Keep them mapped until the region is
 * released.
 *
 * @retval OFISHIM_ERR_ARGUMENT    The memory is empty, or not mapped for reading and writing.
 * @retval OFISHIM_ERR_MEMORY      The provider cannot pin it.
 * @retval OFISHIM_ERR_UNSUPPORTED As for ofishim_window_allocate().
 */
OFISHIM_API ofishim_status ofishim_region_register(ofishim_context *context, void *base,
                                                   size_t length,
                                                   const ofishim_memory_options *options,
                                                   ofishim_region **region) OFISHIM_NOEXCEPT;

/**
 * Close @p region and free the handle. Once this returns no peer changes the memory: an operation
 * through its key fails with ::OFISHIM_ERR_RANGE. It may wait up to 2 s for gets that a NIC has
 * under way, and one that outlasts that fails with ::OFISHIM_ERR_PROVIDER. Null is ignored.
 *
 * @retval OFISHIM_ERR_DEVICE Its device memory had already been freed. The region is gone too.
 * @par Threads
 * No other thread may be using the handle.
 */
OFISHIM_API ofishim_status ofishim_region_release(ofishim_region *region) OFISHIM_NOEXCEPT;

/** Write the key to @p region. */
OFISHIM_API ofishim_status ofishim_region_export(const ofishim_region *region,
                                                 ofishim_key *key) OFISHIM_NOEXCEPT;

/** An imported region. */
typedef struct ofishim_key_info {
    size_t struct_size; /**< Set by the caller to `sizeof(ofishim_key_info)`. */
    uint64_t address;   /**< Its start address in the owner's process. */
    size_t length;      /**< Its length in bytes. */
    int peer;           /**< Its owner's peer number. */
    uint32_t reserved;  /**< Zero. */
    /** Native if a NIC can read it without its owner's CPU, once the first get has connected.
     * Since 1.2. */
    ofishim_support get;
    ofishim_support put; /**< Likewise for writing; absent if it is read-only. Since 1.2. */
} ofishim_key_info;

/**
 * Make the region of @p key reachable by address. Where imported regions overlap, the newest that
 * holds all of an operation's bytes is used. Importing a key again changes nothing. Sends
 * nothing. @p info may be null.
 *
 * @retval OFISHIM_ERR_ARGUMENT The key is damaged, or of a version that this library cannot read.
 * @retval OFISHIM_ERR_PEER     Its owner is not a peer: add it first. Or it has failed, which can
 *                              also be ::OFISHIM_ERR_TIMEOUT.
 * @retval OFISHIM_ERR_SETTING  Its owner has another `OFISHIM_ATOMICS`.
 */
OFISHIM_API ofishim_status ofishim_key_import(ofishim_context *context, const ofishim_key *key,
                                              ofishim_key_info *info) OFISHIM_NOEXCEPT;

/**
 * Do an ofishim_flush_peer() of the owner of @p key, then undo the import, even if that failed.
 *
 * @retval OFISHIM_ERR_ARGUMENT The key is not imported.
 * @par Threads
 * No other thread may be starting an operation on that region.
 */
OFISHIM_API ofishim_status ofishim_key_forget(ofishim_context *context,
                                              const ofishim_key *key) OFISHIM_NOEXCEPT;

OFISHIM_END_DECLS
#endif
