/**
 * @file
 * The choice of a provider, for a program that opens its own libfabric endpoints.
 */
#ifndef OFISHIM_NEGOTIATION_H
#define OFISHIM_NEGOTIATION_H

#include <ofishim/context.h>
#include <ofishim/loader.h>

OFISHIM_BEGIN_DECLS

/** What ofishim_negotiate() agreed on. It holds no open libfabric object. @since 1.2 */
typedef struct ofishim_negotiation ofishim_negotiation;

/**
 * Options of ofishim_negotiate(). One that is set overrides its environment variable.
 *
 * Nothing is emulated here, so ::OFISHIM_NEED_REQUIRED and ::OFISHIM_NEED_NATIVE mean the same.
 * @since 1.2
 */
typedef struct ofishim_negotiation_options {
    size_t struct_size;         /**< `sizeof(ofishim_negotiation_options)`. */
    const ofishim_group *group; /**< The job. Null: the caller alone. */
    /**
     * What else the caller needs, and the modes that it handles, as for `fi_getinfo`; made by
     * `allocinfo`. The type is `FI_EP_RDM` or unset. The first endpoint has all of `caps`, in every
     * direction. Null stands for `FI_THREAD_DOMAIN`, `FI_PROGRESS_MANUAL`, `FI_RM_ENABLED`, and the
     * modes `FI_CONTEXT`, `FI_CONTEXT2`, `FI_ASYNC_IOV`, `FI_RX_CQ_DATA`, `FI_MR_LOCAL`,
     * `FI_MR_RAW`, `FI_MR_VIRT_ADDR`, `FI_MR_ALLOCATED`, `FI_MR_PROV_KEY` and `FI_MR_ENDPOINT`.
     * Beyond those, only `FI_MR_HMEM` and the modes from before libfabric 1.5 are passed on.
     */
    const struct fi_info *hints;
    const char *library;   /**< As `OFISHIM_LIBRARY`. */
    const char *provider;  /**< As `OFISHIM_PROVIDER`. */
    const char *interface; /**< As `OFISHIM_INTERFACE`. */
    int64_t timeout_ms;    /**< As in ::ofishim_options. The test message gets a 24th, or 2 s. */
    /** For `fi_getinfo`, from 1.5 on. 0 is that of the headers. Never above the library's. */
    uint32_t api_version;
    ofishim_need rma;    /**< `FI_RMA`. */
    ofishim_need tagged; /**< `FI_TAGGED`. Without it, the endpoint has `FI_MSG`. */
    /**
     * `FI_ATOMIC`, with sums of 32- and 64-bit integers and reals, and those integers' fetching
     * sum, swap and compare-and-swap. Optional atomics never cost a better provider or a second
     * endpoint. All ranks must agree on whether they are optional.
     */
    ofishim_need atomics;
    ofishim_log_level log_level; /**< As `OFISHIM_LOG`. */
    /** As in ::ofishim_options: unless it is on, a group on one host is given loopback. */
    ofishim_switch open_membership;
} ofishim_negotiation_options;

/**
 * Agree on the best provider that opens on every rank and carries a test message between the hosts,
 * as ofishim_open() does. Collective over `options->group`. A failure on one rank is returned on
 * all, and names that rank.
 *
 * It needs no context and starts no thread. The endpoints that it tries are closed before it
 * returns, and it changes none of libfabric's variables.
 *
 * @param header_version ::OFISHIM_FI_HEADER_VERSION.
 * @param options May be null.
 * @param negotiation Receives the result; null after a failure.
 * @retval OFISHIM_ERR_SETTING     A bad option or variable, or ranks that disagree on one.
 * @retval OFISHIM_ERR_LIBRARY     No usable libfabric.
 * @retval OFISHIM_ERR_NO_PROVIDER The message lists why each candidate was rejected.
 * @since 1.2
 */
OFISHIM_API ofishim_status ofishim_negotiate(uint32_t header_version,
                                             const ofishim_negotiation_options *options,
                                             ofishim_negotiation **negotiation) OFISHIM_NOEXCEPT;

/** What to open. Its `fi_info` structs belong to the negotiation. @since 1.2 */
typedef struct ofishim_negotiated {
    size_t struct_size;         /**< Set by the caller to `sizeof(ofishim_negotiated)`. */
    const ofishim_fi_table *fi; /**< The library's calls, as from ofishim_load(). */
    struct fi_info *info;       /**< One entry, for this rank's fabric, domain and endpoint. */
    /** Where atomics need a fabric, domain and endpoint of their own, theirs. Otherwise null. */
    struct fi_info *atomics_info;
    size_t candidate_count;  /**< How many ofishim_negotiation_get_candidate() can describe. */
    ofishim_support rma;     /**< Native if every rank has it, and otherwise absent. */
    ofishim_support tagged;  /**< Likewise. */
    ofishim_support atomics; /**< Likewise, on whichever endpoint. */
    /**
     * Whether `FI_DELIVERY_COMPLETE` makes a write wait until it is visible at its target. Some
     * providers accept that flag and ignore it.
     */
    ofishim_support delivery_complete;
} ofishim_negotiated;

/** Fill @p result, as far as its `struct_size` reaches. @since 1.2 */
OFISHIM_API ofishim_status ofishim_negotiation_get(const ofishim_negotiation *negotiation,
                                                   ofishim_negotiated *result) OFISHIM_NOEXCEPT;

/**
 * Describe candidate @p index, best first, with why it lost. Its strings live as long as the
 * negotiation. Past `candidate_count` is ::OFISHIM_ERR_ARGUMENT. @since 1.2
 */
OFISHIM_API ofishim_status
ofishim_negotiation_get_candidate(const ofishim_negotiation *negotiation, size_t index,
                                  ofishim_candidate *candidate) OFISHIM_NOEXCEPT;

/**
 * Free it, with its `fi_info` structs; `dupinfo` keeps one for longer. It is not collective. Null
 * is ignored. @since 1.2
 */
OFISHIM_API void ofishim_negotiation_free(ofishim_negotiation *negotiation) OFISHIM_NOEXCEPT;

OFISHIM_END_DECLS
#endif
