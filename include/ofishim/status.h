/**
 * @file
 * Statuses, error messages, logging and the library's version.
 *
 * Conventions of the whole ABI:
 * - A function that can fail returns an ::ofishim_status and leaves a message for
 *   ofishim_last_error(). A null handle or result pointer is ::OFISHIM_ERR_ARGUMENT.
 * - A struct whose first member is `struct_size` only ever grows. Zero it, set `struct_size` to its
 *   `sizeof`, then set what you need: zero means the default. A null options pointer means all
 *   defaults. Where this library is too old to know a member, it reads as zero in a result, and a
 *   nonzero option is ::OFISHIM_ERR_UNSUPPORTED.
 * - A handle that a call was to return is null if it fails. Closing a context frees every handle
 *   made from it.
 * - A callback should not throw. If one does, the library catches the exception.
 * - Every function may be called from any thread at any time, unless it says otherwise.
 */
#ifndef OFISHIM_STATUS_H
#define OFISHIM_STATUS_H

#include <stddef.h>
#include <stdint.h>

#define OFISHIM_VERSION_MAJOR 1
#define OFISHIM_VERSION_MINOR 2
#define OFISHIM_VERSION_PATCH 0

#define OFISHIM_API __attribute__((visibility("default")))
#ifdef __cplusplus
#define OFISHIM_NOEXCEPT noexcept
#define OFISHIM_BEGIN_DECLS extern "C" {
#define OFISHIM_END_DECLS }
/* Without it, C++ could not hold the values that later releases add. */
#define OFISHIM_OPEN_ENUM : unsigned int
#else
#define OFISHIM_NOEXCEPT
#define OFISHIM_BEGIN_DECLS
#define OFISHIM_END_DECLS
#define OFISHIM_OPEN_ENUM
#endif

OFISHIM_BEGIN_DECLS

/** The outcome of a call. Later releases may add values. */
typedef enum ofishim_status OFISHIM_OPEN_ENUM {
    OFISHIM_OK = 0,              /**< Done. */
    OFISHIM_AGAIN = 1,           /**< Try again; this is not an error. Leaves no message. */
    OFISHIM_ERR_ARGUMENT = 2,    /**< An argument is invalid. */
    OFISHIM_ERR_SETTING = 3,     /**< An option or environment variable has a bad value. */
    OFISHIM_ERR_LIBRARY = 4,     /**< libfabric could not be loaded. */
    OFISHIM_ERR_NO_PROVIDER = 5, /**< No provider meets the request on every rank. */
    OFISHIM_ERR_UNSUPPORTED = 6, /**< The capability is absent. */
    OFISHIM_ERR_MEMORY = 7,      /**< Memory, address space or lockable memory ran out. */
    OFISHIM_ERR_RANGE = 8,       /**< The remote bytes are not inside one live region. */
    OFISHIM_ERR_PEER = 9,        /**< The peer died, left or cannot be reached. */
    OFISHIM_ERR_TIMEOUT = 10,    /**< The peer did not answer within the timeout. */
    OFISHIM_ERR_TRUNCATED = 11,  /**< The data is longer than the buffer. */
    OFISHIM_ERR_CANCELED = 12,   /**< The operation was canceled. */
    OFISHIM_ERR_REFUSED = 13,    /**< Nobody accepts connections at that address. */
    OFISHIM_ERR_CLOSED = 14,     /**< The channel or window is closed. */
    OFISHIM_ERR_PROVIDER = 15,   /**< The provider reported an error. */
    OFISHIM_ERR_ALLGATHER = 16,  /**< The caller's all-gather failed. */
    OFISHIM_ERR_SYSTEM = 17,     /**< A system call failed. */
    OFISHIM_ERR_INTERNAL = 18,   /**< A bug in this library. */
    OFISHIM_ERR_DEVICE = 19,     /**< A GPU failed, or its memory was freed too soon. Since 1.1. */
    OFISHIM_ERR_LOCK_LOST = 20   /**< This rank was taken for dead, and lost a lock. Since 1.2. */
} ofishim_status;

/** A short static description of @p status; never null. */
OFISHIM_API const char *ofishim_strerror(ofishim_status status) OFISHIM_NOEXCEPT;

/**
 * What the calling thread's last failed call could not do, on which rank and peer, and what to try.
 * Never null; valid until this thread's next failure.
 */
OFISHIM_API const char *ofishim_last_error(void) OFISHIM_NOEXCEPT;

/** The running library's version, as a static "major.minor.patch". */
OFISHIM_API const char *ofishim_version(void) OFISHIM_NOEXCEPT;

/** How much is logged; each level includes those before it. */
typedef enum ofishim_log_level {
    OFISHIM_LOG_DEFAULT = 0, /**< As an option: `OFISHIM_LOG`, else warnings. */
    OFISHIM_LOG_ERROR = 1,
    OFISHIM_LOG_WARN = 2,
    OFISHIM_LOG_INFO = 3,
    OFISHIM_LOG_DEBUG = 4,
    OFISHIM_LOG_TRACE = 5
} ofishim_log_level;

/** Receives one message, without a final newline, on any thread. It must not call this library. */
typedef void (*ofishim_log_hook)(void *user, ofishim_log_level level, const char *message);

/**
 * Send everything that the library prints in this process to @p hook; null restores standard error.
 * The previous hook is no longer running or called once this returns.
 */
OFISHIM_API void ofishim_set_log_hook(ofishim_log_hook hook, void *user) OFISHIM_NOEXCEPT;

OFISHIM_END_DECLS
#endif
