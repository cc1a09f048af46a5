/**
 * @file
 * Addresses, and the peers that a context knows.
 *
 * A peer is a small integer, local to its context. The ranks of the group given at open come first;
 * other processes get the next number when they are added, or when they first reach us.
 */
#ifndef OFISHIM_PEER_H
#define OFISHIM_PEER_H

#include <ofishim/context.h>

OFISHIM_BEGIN_DECLS

/** Bytes in an ::ofishim_address. */
#define OFISHIM_ADDRESS_SIZE 256
/** Enough for any address as text, with its final null. */
#define OFISHIM_ADDRESS_TEXT_SIZE 576

/**
 * Where a context or a channel can be reached, for any provider. It is a plain value that needs no
 * serialization: copy, store or send its bytes. A context's address includes its random token, so
 * whoever holds it can reach that context, and a restarted process has a different one.
 */
typedef struct ofishim_address {
    unsigned char bytes[OFISHIM_ADDRESS_SIZE]; /**< Opaque. */
} ofishim_address;

/** A total order, by family, host, port and token: negative, 0 or positive. Neither may be null. */
OFISHIM_API int ofishim_address_compare(const ofishim_address *left,
                                        const ofishim_address *right) OFISHIM_NOEXCEPT;

/** A hash that is the same in every process for equal addresses. @p address must not be null. */
OFISHIM_API uint64_t ofishim_address_hash(const ofishim_address *address) OFISHIM_NOEXCEPT;

/**
 * Write @p address as `192.0.2.1:7000`, `[2001:db8::1]:7000` or `opaque:HEX`. A context's address
 * continues with `/` and its token, and then with `+` and a second endpoint if its atomics have
 * one.
 *
 * @retval OFISHIM_ERR_ARGUMENT  The bytes are not an address.
 * @retval OFISHIM_ERR_TRUNCATED @p capacity is too small.
 */
OFISHIM_API ofishim_status ofishim_address_print(const ofishim_address *address, char *text,
                                                 size_t capacity) OFISHIM_NOEXCEPT;

/**
 * Read what ofishim_address_print() writes, ignoring surrounding space. Names are not resolved.
 *
 * @retval OFISHIM_ERR_ARGUMENT The message says what is wrong with @p text.
 */
OFISHIM_API ofishim_status ofishim_address_parse(const char *text,
                                                 ofishim_address *address) OFISHIM_NOEXCEPT;

/**
 * Give the context at @p address a peer number; one already known keeps its number. Nothing is sent
 * until first use, and the other side need not add us. If it is a process of this user on this
 * host, its shared memory is mapped now, which takes up to half a second if it is stopped. A peer
 * that has failed stays failed.
 *
 * @retval OFISHIM_ERR_ARGUMENT    Not a context's address, or one of another kind of provider.
 * @retval OFISHIM_ERR_SETTING     That context has another `OFISHIM_ATOMICS`.
 * @retval OFISHIM_ERR_UNSUPPORTED The context's membership is not open.
 */
OFISHIM_API ofishim_status ofishim_peer_add(ofishim_context *context,
                                            const ofishim_address *address,
                                            int *peer) OFISHIM_NOEXCEPT;

/**
 * Flush @p peer, deliver the eager messages sent to it, and forget the regions imported from it and
 * its messages that no receive has taken. Receives that name it, and any later use, end with
 * ::OFISHIM_ERR_PEER until it is added again or sends us a message. If a rendezvous message to or
 * from it is unfinished, the peer fails permanently. It is removed even if the flush fails.
 *
 * Its number is not reused for another process, and its keys to our regions work until those are
 * released.
 *
 * @retval OFISHIM_ERR_ARGUMENT @p peer is unknown, or a rank of the group given at open.
 * @par Threads
 * No other thread may be starting an operation on @p peer.
 */
OFISHIM_API ofishim_status ofishim_peer_remove(ofishim_context *context, int peer) OFISHIM_NOEXCEPT;

/** What a context knows about a peer. */
typedef struct ofishim_peer_info {
    size_t struct_size;      /**< Set by the caller to `sizeof(ofishim_peer_info)`. */
    ofishim_address address; /**< Where it is; zeros if the provider's name cannot fit. */
    int host;                /**< Hosts count from 0 in rank order; -1 outside the group. */
    ofishim_status status;   /**< ::OFISHIM_OK, or why not: it failed or was removed. */
    const char *host_name; /**< Lives as long as the context; null outside the group. Since 1.1. */
} ofishim_peer_info;

/** Fill @p info, as far as its `struct_size` reaches. Sends nothing. */
OFISHIM_API ofishim_status ofishim_peer_get_info(ofishim_context *context, int peer,
                                                 ofishim_peer_info *info) OFISHIM_NOEXCEPT;

/**
 * The address by which others can add this context, if its membership is open. In a job that uses
 * no provider, every rank's address has port 0.
 */
OFISHIM_API ofishim_status ofishim_get_address(const ofishim_context *context,
                                               ofishim_address *address) OFISHIM_NOEXCEPT;

/** What has happened to a peer. Since 1.1. */
typedef enum ofishim_peer_change {
    OFISHIM_PEER_JOINED = 1, /**< It was added, or has reached us. Not for the group's ranks. */
    OFISHIM_PEER_LOST = 2    /**< It has died, closed its context or stopped answering. */
} ofishim_peer_change;

/** The result of ofishim_peer_next_event(). Since 1.1. */
typedef struct ofishim_peer_event {
    size_t struct_size;         /**< Set by the caller to `sizeof(ofishim_peer_event)`. */
    ofishim_peer_change change; /**< What happened. */
    int peer;                   /**< To whom. */
    const char *cause;          /**< Of a loss, and otherwise null. Lives as long as the context. */
} ofishim_peer_event;

/**
 * Take the next event, making progress for up to @p timeout_ms, which may be 0 or
 * ::OFISHIM_FOREVER. Each peer joins and is lost at most once, in that order. Events that nobody
 * takes cost no memory. Since 1.1.
 *
 * @retval OFISHIM_AGAIN There is none.
 */
OFISHIM_API ofishim_status ofishim_peer_next_event(ofishim_context *context, int64_t timeout_ms,
                                                   ofishim_peer_event *event) OFISHIM_NOEXCEPT;

/**
 * Ping @p peer from now on whenever it is silent, at most four times a second on the default
 * timeout. Without this, a silent death on another host is noticed only by an operation on that
 * peer. It ends when the peer is lost or removed. Since 1.1.
 */
OFISHIM_API ofishim_status ofishim_peer_monitor(ofishim_context *context,
                                                int peer) OFISHIM_NOEXCEPT;

OFISHIM_END_DECLS
#endif
