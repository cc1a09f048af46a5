/**
 * @file
 * The context: one negotiated connection to the fabric, its peers and its progress.
 */
#ifndef OFISHIM_CONTEXT_H
#define OFISHIM_CONTEXT_H

#include <ofishim/status.h>

OFISHIM_BEGIN_DECLS

/** An open context. Several can be open at once. A forked child must not use its parent's. */
typedef struct ofishim_context ofishim_context;

/**
 * Collects @p length bytes from every member into @p all, in rank order; returns 0 on success. It
 * runs only on the thread that made a collective call, and its time is not bounded by the timeout.
 */
typedef int (*ofishim_allgather)(void *user, const void *mine, void *all, size_t length);

/**
 * Processes that make collective calls together, in the same order. The library copies the struct;
 * `user` must stay valid as long as the context, window or mutexes that were made with it.
 */
typedef struct ofishim_group {
    size_t struct_size;          /**< `sizeof(ofishim_group)`. */
    int rank;                    /**< The caller's rank, from 0. */
    int size;                    /**< How many members. */
    ofishim_allgather allgather; /**< May be null when `size` is 1. */
    void *user;                  /**< Passed to `allgather`. */
} ofishim_group;

/** How much the caller wants a capability. */
typedef enum ofishim_need {
    OFISHIM_NEED_OPTIONAL = 0, /**< Use it if it is available. */
    OFISHIM_NEED_REQUIRED = 1, /**< Native or emulated; otherwise opening fails. */
    OFISHIM_NEED_NATIVE = 2    /**< Only a provider that has it will do. */
} ofishim_need;

/** How a capability is provided. */
typedef enum ofishim_support {
    OFISHIM_SUPPORT_ABSENT = 0,   /**< Its calls return ::OFISHIM_ERR_UNSUPPORTED. */
    OFISHIM_SUPPORT_EMULATED = 1, /**< By this library, over messages. */
    OFISHIM_SUPPORT_NATIVE = 2    /**< By the provider. */
} ofishim_support;

/** What executes accumulates and atomics. All ranks must choose the same. */
typedef enum ofishim_atomics_mode {
    OFISHIM_ATOMICS_DEFAULT = 0, /**< `OFISHIM_ATOMICS`, else automatic. */
    OFISHIM_ATOMICS_AUTO = 1,    /**< The library's choice, which is the CPU. */
    OFISHIM_ATOMICS_NATIVE = 2,  /**< The provider, for local targets too. */
    OFISHIM_ATOMICS_SOFTWARE = 3 /**< The CPU, under the owner's locks. */
} ofishim_atomics_mode;

/** What answers peers' requests while the application is outside the library. */
typedef enum ofishim_progress_mode {
    OFISHIM_PROGRESS_DEFAULT = 0, /**< `OFISHIM_PROGRESS`, else the thread. */
    OFISHIM_PROGRESS_THREAD = 1,  /**< A progress thread, which sleeps when idle. */
    OFISHIM_PROGRESS_MANUAL = 2   /**< Nothing: call ofishim_progress() often. */
} ofishim_progress_mode;

/** An option that is on, off, or left to its environment variable. */
typedef enum ofishim_switch {
    OFISHIM_SWITCH_DEFAULT = 0,
    OFISHIM_SWITCH_ON = 1,
    OFISHIM_SWITCH_OFF = 2
} ofishim_switch;

/** As a timeout: wait for ever. */
#define OFISHIM_FOREVER (-1)

/** Options of ofishim_open(). One that is set overrides its environment variable. */
typedef struct ofishim_options {
    size_t struct_size;                /**< `sizeof(ofishim_options)`. */
    const ofishim_group *group;        /**< The job. Null: alone, with peers added by address. */
    const char *library;               /**< As `OFISHIM_LIBRARY`. */
    const char *provider;              /**< As `OFISHIM_PROVIDER`. */
    const char *interface;             /**< As `OFISHIM_INTERFACE`. */
    const char *stats;                 /**< As `OFISHIM_STATS`. */
    int64_t timeout_ms;                /**< Or ::OFISHIM_FOREVER; 0 leaves `OFISHIM_TIMEOUT`. */
    ofishim_need rma;                  /**< Remote reads and writes. */
    ofishim_need tagged;               /**< Tagged messages. */
    ofishim_need atomics;              /**< Atomics; native implies ::OFISHIM_ATOMICS_NATIVE. */
    ofishim_need channels;             /**< Connected channels, which are never emulated. */
    ofishim_atomics_mode atomics_mode; /**< As `OFISHIM_ATOMICS`. */
    ofishim_progress_mode progress;    /**< As `OFISHIM_PROGRESS`. */
    ofishim_switch shared_memory;      /**< As `OFISHIM_SHARED_MEMORY`. */
    ofishim_log_level log_level;       /**< As `OFISHIM_LOG`. */
    /**
     * Whether processes outside the group may become peers and channels may be used. Default: on
     * without a group or if channels are needed, and otherwise off. When off, a job on one host
     * listens only on loopback.
     */
    ofishim_switch open_membership;
    uint32_t reserved; /**< Zero. */
} ofishim_options;

/**
 * Load libfabric, agree on a provider and open a context. Collective over `options->group`, whose
 * ranks become peers 0 to size - 1. A failure on one rank is returned on all, and names that rank.
 *
 * A group on one host with closed membership needs only shared memory. It uses no provider and does
 * not load libfabric, unless a setting or option asks for a library, a provider, an interface or a
 * native capability.
 *
 * @retval OFISHIM_ERR_SETTING     A bad option or variable, or ranks that disagree on one.
 * @retval OFISHIM_ERR_LIBRARY     No usable libfabric.
 * @retval OFISHIM_ERR_NO_PROVIDER The message lists why each candidate was rejected.
 */
OFISHIM_API ofishim_status ofishim_open(const ofishim_options *options,
                                        ofishim_context **context) OFISHIM_NOEXCEPT;

/**
 * Complete this rank's operations, wait for the group, and free the context with everything made
 * from it. Collective. Peers outside the group then get ::OFISHIM_ERR_PEER. The context is gone
 * whatever the status. Null is ignored. If a rank of the group is lost, use ofishim_abandon().
 *
 * @retval OFISHIM_ERR_PEER    A peer was lost before it had taken all that this rank gave it.
 * @retval OFISHIM_ERR_TIMEOUT Likewise.
 * @par Threads
 * No other thread may be using the context.
 */
OFISHIM_API ofishim_status ofishim_close(ofishim_context *context) OFISHIM_NOEXCEPT;

/**
 * Like ofishim_close(), but immediate and not collective, dropping unfinished operations: for use
 * after a rank has died. Its peers then see this rank as failed.
 */
OFISHIM_API void ofishim_abandon(ofishim_context *context) OFISHIM_NOEXCEPT;

/** What a context negotiated. Its strings live as long as the context. */
typedef struct ofishim_info {
    size_t struct_size;             /**< Set by the caller to `sizeof(ofishim_info)`. */
    const char *library_path;       /**< The libfabric in use; "(static)" in static link mode. */
    const char *provider;           /**< Such as "tcp" or "verbs;ofi_rxm". */
    const char *fabric;             /**< The provider's name for the network. */
    const char *domain;             /**< The interface or device. */
    size_t max_transfer;            /**< Bytes in one provider transfer; longer ones are split. */
    size_t batch_size;              /**< Bytes in one batch of small operations. */
    size_t queue_depth;             /**< Provider transfers in flight at once. */
    size_t candidate_count;         /**< How many ofishim_get_candidate() can describe. */
    int64_t timeout_ms;             /**< In force, or ::OFISHIM_FOREVER. */
    uint32_t library_version;       /**< libfabric's major << 16 | minor. */
    int rank;                       /**< The caller's own peer number. */
    int size;                       /**< Ranks in the group given at open; 1 without one. */
    int host_count;                 /**< Hosts that those ranks run on. */
    int endpoint_count;             /**< 2 when atomics have an endpoint of their own. */
    ofishim_support rma;            /**< Remote reads and writes. */
    ofishim_support tagged;         /**< Native when the provider has tagged messages. */
    ofishim_support atomics;        /**< Native only when the provider carries them out. */
    ofishim_support channels;       /**< Connected channels. */
    ofishim_progress_mode progress; /**< In force. */
    ofishim_switch shared_memory;   /**< In force. */
    uint32_t reserved;              /**< Zero. */
} ofishim_info;

/**
 * Fill @p info, as far as its `struct_size` reaches.
 *
 * In a job that uses no provider, the first call loads libfabric, which can take a third of a
 * second, and describes the provider that would be chosen. If there is none, `provider` is "none".
 * ofishim_get_job_info() never loads anything.
 */
OFISHIM_API ofishim_status ofishim_get_info(const ofishim_context *context,
                                            ofishim_info *info) OFISHIM_NOEXCEPT;

/** A context's job. Its strings live as long as the context. @since 1.1 */
typedef struct ofishim_job_info {
    size_t struct_size;             /**< Set by the caller to `sizeof(ofishim_job_info)`. */
    const char *provider;           /**< The one in use, or "none" if shared memory is enough. */
    int64_t timeout_ms;             /**< In force, or ::OFISHIM_FOREVER. */
    int rank;                       /**< The caller's own peer number. */
    int size;                       /**< Ranks in the group given at open; 1 without one. */
    int host_count;                 /**< Hosts that those ranks run on. */
    ofishim_progress_mode progress; /**< In force. */
} ofishim_job_info;

/** Fill @p info, as far as its `struct_size` reaches. @since 1.1 */
OFISHIM_API ofishim_status ofishim_get_job_info(const ofishim_context *context,
                                                ofishim_job_info *info) OFISHIM_NOEXCEPT;

/** One provider and interface that was considered. Its strings live as long as the context. */
typedef struct ofishim_candidate {
    size_t struct_size;   /**< Set by the caller to `sizeof(ofishim_candidate)`. */
    const char *provider; /**< Its provider. */
    const char *fabric;   /**< Its network. */
    const char *domain;   /**< Its interface or device. */
    const char *reason;   /**< Why it was rejected; null for the one chosen. */
} ofishim_candidate;

/** Describe candidate @p index, best first. Past `candidate_count` is ::OFISHIM_ERR_ARGUMENT. */
OFISHIM_API ofishim_status ofishim_get_candidate(const ofishim_context *context, size_t index,
                                                 ofishim_candidate *candidate) OFISHIM_NOEXCEPT;

/** Make progress once, without waiting, on everything but channels. */
OFISHIM_API ofishim_status ofishim_progress(ofishim_context *context) OFISHIM_NOEXCEPT;

/**
 * Get a descriptor for your own `epoll` or `poll` loop. Whenever it is readable, call
 * ofishim_progress(), and then look at what you are waiting for: requests, messages that nobody has
 * received, peers' events, or what your callbacks have done. It may be readable for no reason.
 * Do not read or close it. Channels have a descriptor of their own.
 *
 * Under manual progress the loop takes the progress thread's place: it serves peers and keeps the
 * deadlines, and callbacks run only inside your own calls.
 *
 * @par Threads
 * One thread runs the loop. Others may make any call but ofishim_progress(), which would clear the
 * descriptor for the loop too.
 * @since 1.2
 */
OFISHIM_API ofishim_status ofishim_get_descriptor(ofishim_context *context,
                                                  int *descriptor) OFISHIM_NOEXCEPT;

/**
 * Answer peers from a wait loop that is not ours, such as an MPI's, by calling this each time round
 * it. That spares waking the progress thread on the core that the loop spins on. Unlike
 * ofishim_progress(), it never waits for another thread, and it costs one comparison unless there
 * has been traffic in the last 2 ms, so it does not replace that call under manual progress. When
 * the calls stop, the thread takes over within a millisecond.
 *
 * @return 1 if it found work, and otherwise 0, as for a null context.
 * @since 1.2
 */
OFISHIM_API int ofishim_assist(ofishim_context *context) OFISHIM_NOEXCEPT;

/** Returns nonzero once a wait is over. It runs on the waiting thread and may call the library. */
typedef int (*ofishim_condition)(void *user);

/**
 * Make progress until @p condition holds, spinning briefly and then sleeping between its calls.
 * Peers are answered sooner than by the progress thread, so wait for MPI requests or flags this
 * way. There is no timeout.
 */
OFISHIM_API ofishim_status ofishim_progress_until(ofishim_context *context,
                                                  ofishim_condition condition,
                                                  void *user) OFISHIM_NOEXCEPT;

/**
 * Have every wait of the context call @p function between its polls, once it has lasted 0.1 ms. A
 * program that also uses MPI calls MPI_Iprobe there, so that its messages keep moving. Null removes
 * the function. ofishim_channel_poll() does not call it.
 *
 * It runs on the thread that waits, and must not start operations. Since nothing
 * announces its work, such a wait spins as MPI's own do, and sleeps only while other threads need
 * its core.
 *
 * @since 1.2
 */
OFISHIM_API ofishim_status ofishim_while_waiting(ofishim_context *context,
                                                 void (*function)(void *user),
                                                 void *user) OFISHIM_NOEXCEPT;

/**
 * Save this rank's statistics so far, as before an abort or ofishim_abandon(): in its file if
 * `OFISHIM_STATS` names one, and otherwise through the log hook. Without statistics it does
 * nothing. It is not collective. @since 1.1
 */
OFISHIM_API ofishim_status ofishim_save_statistics(ofishim_context *context) OFISHIM_NOEXCEPT;

/** The form of ofishim_dump()'s output. */
typedef enum ofishim_format { OFISHIM_FORMAT_TEXT = 0, OFISHIM_FORMAT_JSON = 1 } ofishim_format;

/**
 * Describe the context's peers, regions, queues, channels and counters, without any key. @p length
 * receives the bytes needed, with the final null; @p text may be null when @p capacity is 0.
 *
 * @retval OFISHIM_ERR_TRUNCATED @p capacity is too small.
 */
OFISHIM_API ofishim_status ofishim_dump(ofishim_context *context, ofishim_format format, char *text,
                                        size_t capacity, size_t *length) OFISHIM_NOEXCEPT;

OFISHIM_END_DECLS
#endif
