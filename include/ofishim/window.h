/**
 * @file
 * Windows: memory that the members of a group expose to each other, as with MPI_Win.
 */
#ifndef OFISHIM_WINDOW_H
#define OFISHIM_WINDOW_H

#include <ofishim/context.h>

OFISHIM_BEGIN_DECLS

/** One block of memory for each member of a group, addressed by rank in the group and offset. */
typedef struct ofishim_window ofishim_window;

/** Where memory lives. */
typedef enum ofishim_memory_kind {
    OFISHIM_MEMORY_HOST = 0,  /**< Ordinary memory, including mapped files and managed memory. */
    OFISHIM_MEMORY_DEVICE = 1 /**< CUDA device memory; see device.h. Since 1.1. */
} ofishim_memory_kind;

/** Flags of ofishim_memory_options. Since 1.1. */
enum {
    /**
     * An allocated part may hold old bytes of this rank's instead of zeros. Once freed, up to 32
     * MiB of such parts are kept for about a second, which makes the next allocation much faster.
     */
    OFISHIM_MEMORY_UNINITIALIZED = 1,
    /**
     * For a region: peers may only get from it, and it need not be writable. Any other operation,
     * even an atomic read, is ::OFISHIM_ERR_ARGUMENT.
     */
    OFISHIM_MEMORY_READ_ONLY = 2,
    /**
     * An allocated part gets each page when that is first touched, near the core that touches it,
     * unless a device pins it. If memory has run out by then, the process is killed.
     */
    OFISHIM_MEMORY_ON_DEMAND = 4,
    /**
     * An allocated part is kept once it is freed, as with ::OFISHIM_MEMORY_UNINITIALIZED, but holds
     * zeros: pages that are used again are cleared. Since 1.2.
     */
    OFISHIM_MEMORY_RECYCLED = 8
};

/**
 * Options for the memory of a window or region. The members of a window may differ in them. The
 * caller's own memory is recognised as a device's whatever the kind; managed memory is used as the
 * kind says.
 */
typedef struct ofishim_memory_options {
    size_t struct_size;       /**< `sizeof(ofishim_memory_options)`. */
    ofishim_memory_kind kind; /**< Where the memory lives. */
    int device;               /**< CUDA's number for the device, for device memory. */
    uint64_t flags;           /**< The flags above, or 0. Since 1.1. */
} ofishim_memory_options;

/**
 * Allocate @p length zeroed bytes, aligned to 64, as this rank's part of a new window. Collective
 * over @p group, whose members must be peers of each other; null means the group given at open.
 * Lengths may differ and may be 0. Ranks of one host reach these parts by loads and stores. A
 * failure on one member is returned on all.
 *
 * @retval OFISHIM_ERR_MEMORY      The message has the rank and the bytes needed.
 * @retval OFISHIM_ERR_UNSUPPORTED Device memory lacks a driver or a device, or atomics are native.
 * @retval OFISHIM_ERR_ARGUMENT    There is no device with that number.
 * @par Threads
 * Collective calls may overlap only if their all-gathers are independent.
 */
OFISHIM_API ofishim_status ofishim_window_allocate(ofishim_context *context,
                                                   const ofishim_group *group, size_t length,
                                                   const ofishim_memory_options *options,
                                                   ofishim_window **window) OFISHIM_NOEXCEPT;

/**
 * Allocate @p length bytes, not zeroed, that the ranks of this host can map once a window is
 * created on any part of them. They belong to the process and to no context. They are aligned to 64
 * and to @p alignment, which is 0 or a power of two, and get each page when it is first touched.
 * Since 1.2.
 *
 * A forked child gets a copy of the pages that have been touched, which makes `fork` slower. If
 * there is no memory for that, its writes still stay its own, but it may see its parent's later
 * ones. A core dump leaves these pages out.
 *
 * @return Null, with no message, wherever `malloc` would serve better: under `ulimit -v` or strict
 *         overcommit; for a small block when there are a thousand already; for a large one if only
 *         `malloc` would get huge pages, or if much has been freed and none has been in a window;
 *         and in a forked child. Also for a length of 0, a bad alignment, or lack of memory.
 */
OFISHIM_API void *ofishim_shareable_allocate(size_t length, size_t alignment) OFISHIM_NOEXCEPT;

/**
 * Free a block of ofishim_shareable_allocate(), and give 1. For any other pointer, do nothing and
 * give 0. Up to 64 MiB of freed pages are kept for later blocks. Since 1.2.
 */
OFISHIM_API int ofishim_shareable_free(void *base) OFISHIM_NOEXCEPT;

/**
 * 1 if the @p length bytes at @p base lie in the memory that ofishim_shareable_allocate() hands
 * out, and else 0. Takes no lock and no system call. Since 1.2.
 */
OFISHIM_API int ofishim_is_shareable(const void *base, size_t length) OFISHIM_NOEXCEPT;

/**
 * Like ofishim_window_allocate(), over writable memory that the caller owns and keeps mapped until
 * the window is freed. Ranks of the same host map it if it is from ofishim_shareable_allocate() or
 * on a device. They reach other memory by cross-memory attach or by messages; see ::ofishim_reach.
 *
 * @retval OFISHIM_ERR_ARGUMENT The memory is not mapped for reading and writing.
 */
OFISHIM_API ofishim_status ofishim_window_create(ofishim_context *context,
                                                 const ofishim_group *group, void *base,
                                                 size_t length,
                                                 const ofishim_memory_options *options,
                                                 ofishim_window **window) OFISHIM_NOEXCEPT;

/**
 * Make a window with no memory, to which each member attaches its own at any time, as with
 * MPI_Win_create_dynamic. Collective. Its offsets are the owner's addresses. It is never mapped,
 * and the target refuses bytes that are not attached: a wait or flush then gives
 * ::OFISHIM_ERR_ARGUMENT. Since 1.1.
 *
 * @retval OFISHIM_ERR_UNSUPPORTED The context has native atomics.
 */
OFISHIM_API ofishim_status ofishim_window_create_dynamic(ofishim_context *context,
                                                         const ofishim_group *group,
                                                         ofishim_window **window) OFISHIM_NOEXCEPT;

/**
 * Open @p length readable bytes at @p base to the members of a dynamic @p window. Sends nothing.
 * Ranges may overlap. The target refuses to change pages that are not writable at this call, as it
 * refuses bytes that are not attached. Since 1.1; before 1.2 all had to be writable.
 */
OFISHIM_API ofishim_status ofishim_window_attach(ofishim_window *window, void *base,
                                                 size_t length) OFISHIM_NOEXCEPT;

/** Undo an ofishim_window_attach() at @p base. Sends nothing. Since 1.1. */
OFISHIM_API ofishim_status ofishim_window_detach(ofishim_window *window,
                                                 const void *base) OFISHIM_NOEXCEPT;

/**
 * Complete every member's operations on @p window, then free it. Collective over its group. The
 * window is gone whatever the status, but after a failure its allocated memory returns only when
 * the context closes, since a member may still write to it. Null is ignored.
 *
 * @retval OFISHIM_ERR_DEVICE The caller had already freed its device memory.
 * @par Threads
 * No other thread may be using the window's memory.
 */
OFISHIM_API ofishim_status ofishim_window_free(ofishim_window *window) OFISHIM_NOEXCEPT;

/**
 * Free @p window without a collective call, for a rank that cannot count on the others. They must
 * not wait for it in a collective call on the window. This rank's operations on it are completed; a
 * failure among them is left to the next flush of that peer. Null is ignored.
 *
 * Memory of ofishim_window_allocate() stays accessible to peers until the context closes. The
 * caller's own memory becomes inaccessible to them, although a transfer that the provider has begun
 * may go on until then, as may one copy of a neighbour that was stopped in it. Neighbours keep
 * their mappings of device memory and of shareable memory, whose blocks are therefore never reused.
 * A peer that still uses it sees this rank as failed, or gets ::OFISHIM_ERR_CLOSED, which its flush
 * of any window with unflushed operations on this rank may report.
 *
 * @par Threads
 * No other thread may be using the handle, which is gone.
 */
OFISHIM_API void ofishim_window_abandon(ofishim_window *window) OFISHIM_NOEXCEPT;

/**
 * The window through which memory is reached by remote address: its ranks are the context's peers,
 * and its offsets are addresses in that peer, inside any window or imported region. It belongs to
 * the context, has no parts or barrier of its own, and is not freed. Null for a null context.
 */
OFISHIM_API ofishim_window *ofishim_address_space(ofishim_context *context) OFISHIM_NOEXCEPT;

/** How the caller reaches a part of a window. Since 1.2. */
typedef enum ofishim_reach {
    OFISHIM_REACH_NETWORK = 0, /**< By messages or the provider; also said of an empty part. */
    OFISHIM_REACH_MAPPED = 1,  /**< It is mapped here, on the host or on a device. */
    /**
     * The kernel copies between the two processes, without the owner's help. Narrow rows still go
     * by messages, and so may anything below 4 MiB if the owner has a progress thread. Of a dynamic
     * window, this is said of the host memory that a neighbour attaches. A rank opens at most 256
     * parts and attachments so.
     */
    OFISHIM_REACH_CROSS_MEMORY = 2
} ofishim_reach;

/** One member's part of a window. */
typedef struct ofishim_window_part {
    size_t struct_size; /**< Set by the caller to `sizeof(ofishim_window_part)`. */
    uint64_t address;   /**< Its address in the owner's process; 0 if it is empty. */
    size_t length;      /**< Its length in bytes. */
    void *local;        /**< Where the caller can load and store it; else, as on a device, null. */
    int peer;           /**< Its owner's peer number. */
    uint32_t reach;     /**< An ::ofishim_reach. Before 1.2 it was `reserved`, and zero. */
} ofishim_window_part;

/** Fill @p part for the member @p rank, as far as its `struct_size` reaches. Sends nothing. */
OFISHIM_API ofishim_status ofishim_window_get_part(const ofishim_window *window, int rank,
                                                   ofishim_window_part *part) OFISHIM_NOEXCEPT;

/**
 * The start of the caller's own part, which may be a device pointer; null if it is empty or @p
 * window is null.
 */
OFISHIM_API void *ofishim_window_base(const ofishim_window *window) OFISHIM_NOEXCEPT;

/**
 * Flush @p window, then wait until all its members have done so. It waits as long as they live.
 *
 * This is a barrier on a team that the window keeps for itself, which takes no shared memory and
 * so sends messages even within a host. For frequent barriers, make a team and use
 * ofishim_team_sync_window(), which is faster.
 *
 * @retval OFISHIM_ERR_PEER, OFISHIM_ERR_TIMEOUT A member died or stopped answering.
 * @par Threads
 * One thread of a rank at a time.
 */
OFISHIM_API ofishim_status ofishim_window_barrier(ofishim_window *window) OFISHIM_NOEXCEPT;

OFISHIM_END_DECLS
#endif
