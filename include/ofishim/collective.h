/**
 * @file
 * Barriers, broadcasts, reductions and all-gathers on teams of peers, without MPI. Since 1.1.
 *
 * The members of a team make the same calls on it in the same order, one thread of a rank at a
 * time. No member returns from a call before all have entered it. A call waits for as long as the
 * members live, so one that is late causes no error.
 *
 * If a member dies, is stopped or is cut off, the call fails within the timeout on every member
 * that waits, with ::OFISHIM_ERR_PEER or ::OFISHIM_ERR_TIMEOUT and a message that names it. A bad
 * argument on one member, or calls that differ, give ::OFISHIM_ERR_ARGUMENT on all. After any
 * failure the buffer for the result is undefined, and every later call on the team fails too.
 */
#ifndef OFISHIM_COLLECTIVE_H
#define OFISHIM_COLLECTIVE_H

#include <ofishim/rma.h>

OFISHIM_BEGIN_DECLS

/** An ordered set of peers that make collective calls together, as with MPI_Comm. */
typedef struct ofishim_team ofishim_team;

/** Options of ofishim_team_create(). */
typedef struct ofishim_team_options {
    size_t struct_size; /**< `sizeof(ofishim_team_options)`. */
    /** The members' peer numbers, in the order of their ranks. Null: the group given at open. */
    const int *peers;
    size_t peer_count; /**< How many `peers` there are. */
    /**
     * The same on all members. Teams with the same members and tag must be created in the same
     * order everywhere, so threads that create teams at once need different tags.
     */
    uint64_t tag;
    /**
     * Like the function of ofishim_while_waiting(), but only for the calls on this team, or null.
     * To keep MPI's messages moving, use that one, which every wait calls.
     */
    void (*while_waiting)(void *user);
    void *user; /**< Passed to `while_waiting`. */
} ofishim_team_options;

/**
 * Make a team. Collective over its members alone, of which the caller is one, and which must be
 * peers of each other. It uses no all-gather of the caller's. A member that shares its host with
 * another takes 260 KiB of shared memory.
 *
 * @retval OFISHIM_ERR_ARGUMENT The list lacks the caller, or has a peer twice or one that is
 * unknown. The other members cannot be told of this.
 */
OFISHIM_API ofishim_status ofishim_team_create(ofishim_context *context,
                                               const ofishim_team_options *options,
                                               ofishim_team **team) OFISHIM_NOEXCEPT;

/**
 * Free @p team, without waiting for anyone. A member that still waits for this one gets
 * ::OFISHIM_ERR_CLOSED. Closing the context frees its teams. Null is ignored.
 */
OFISHIM_API void ofishim_team_free(ofishim_team *team) OFISHIM_NOEXCEPT;

/**
 * @p team as a group, which gives the caller's rank and the size, and is valid as long as the team.
 * Windows and mutexes made with it end their collective calls when a member is lost, with
 * ::OFISHIM_ERR_ALLGATHER and the cause. A null team gives a group of size 0.
 */
OFISHIM_API ofishim_group ofishim_team_group(ofishim_team *team) OFISHIM_NOEXCEPT;

/**
 * Wait until all members have called this or ofishim_team_sync(). It flushes nothing: to make
 * one-sided writes visible too, use ofishim_team_sync() or ofishim_team_sync_window().
 */
OFISHIM_API ofishim_status ofishim_team_barrier(ofishim_team *team) OFISHIM_NOEXCEPT;

/**
 * ofishim_flush_all() and a barrier in one, which can save a round trip. A failure of the flush is
 * returned after the barrier, to the caller alone, and leaves the team usable.
 */
OFISHIM_API ofishim_status ofishim_team_sync(ofishim_team *team) OFISHIM_NOEXCEPT;

/**
 * Like ofishim_team_sync(), with ofishim_flush_window() as the flush: MPI_Win_fence. A failed
 * operation on another window does not fail it. @since 1.2
 */
OFISHIM_API ofishim_status ofishim_team_sync_window(ofishim_team *team,
                                                    ofishim_window *window) OFISHIM_NOEXCEPT;

/** Copy @p length bytes from the @p buffer of the member @p root to that of every other. */
OFISHIM_API ofishim_status ofishim_team_broadcast(ofishim_team *team, void *buffer, size_t length,
                                                  int root) OFISHIM_NOEXCEPT;

/**
 * Combine the members' @p count elements at @p source, each with those at the same index. Every
 * member whose @p result is not null receives the outcome, so this is both MPI_Allreduce and
 * MPI_Reduce. @p result is either @p source or does not overlap it.
 *
 * All members get the same bits, and so does every run that places the ranks on hosts in the same
 * way. ::OFISHIM_OP_REPLACE and ::OFISHIM_OP_NONE are refused.
 */
OFISHIM_API ofishim_status ofishim_team_reduce(ofishim_team *team, const void *source, void *result,
                                               size_t count, ofishim_type type,
                                               ofishim_op op) OFISHIM_NOEXCEPT;

/**
 * Collect @p length bytes from every member into @p all, in rank order. @p mine is either the
 * caller's own place in @p all or does not overlap it.
 */
OFISHIM_API ofishim_status ofishim_team_allgather(ofishim_team *team, const void *mine, void *all,
                                                  size_t length) OFISHIM_NOEXCEPT;

OFISHIM_END_DECLS
#endif
