/**
 * @file
 * Tagged messages of any size between peers.
 *
 * **Matching.** A receive takes the oldest message from its peer whose tag equals its own in the
 * bits that are set in its mask; a message goes to the oldest receive that takes it. Messages from
 * one peer are matched in the order of their sends, but may complete in any. All 64 bits of a tag
 * are the caller's, on every provider. A rank may send to itself.
 *
 * **Protocols.** A short message is eager: it is sent at once, or with others that are started
 * straight after it, and its send does not wait for a receive.
 * A long one uses rendezvous: it stays with its sender until a receive matches it. A peer
 * buffers a limited amount of unexpected messages from each sender; further sends to it wait, or
 * return ::OFISHIM_AGAIN, until it receives some. So do not depend on a send completing before its
 * receive is posted.
 *
 * **Errors.** Any call here can return ::OFISHIM_ERR_ARGUMENT. An operation on a named peer waits
 * as long as that peer lives, and otherwise ends with ::OFISHIM_ERR_PEER or ::OFISHIM_ERR_TIMEOUT;
 * short messages that came before its death can still be received. If a message was under way, the
 * provider may still use its buffer until the context is closed. Callbacks can still run inside
 * ofishim_close(), which then drops the unfinished requests without calling their callbacks.
 */
#ifndef OFISHIM_TAGGED_H
#define OFISHIM_TAGGED_H

#include <ofishim/rma.h>

#include <sys/uio.h>

OFISHIM_BEGIN_DECLS

/**
 * As the peer of a receive or probe: whoever sends. A peer's death ends such a receive only if it
 * had begun to take a long message of that peer. A failed peer's other long messages are skipped.
 */
#define OFISHIM_ANY_PEER (-1)
/** As a mask: the tags must be equal. */
#define OFISHIM_EXACT_TAG UINT64_MAX
/** As a mask: every tag matches. */
#define OFISHIM_ANY_TAG UINT64_C(0)

/** Describes a message. */
typedef struct ofishim_envelope {
    size_t struct_size; /**< Set by the caller to `sizeof(ofishim_envelope)`. */
    uint64_t tag;       /**< The sender's whole tag. */
    size_t length;      /**< The bytes that were sent, even if the receive had room for fewer. */
    int peer;           /**< The other side: a receive's sender, or a send's target. */
    uint32_t reserved;  /**< Zero. */
} ofishim_envelope;

/** Send @p length bytes to @p peer, and wait until @p data may be reused. */
OFISHIM_API ofishim_status ofishim_send(ofishim_context *context, int peer, uint64_t tag,
                                        const void *data, size_t length) OFISHIM_NOEXCEPT;

/**
 * Wait for a message that matches, and store it in @p buffer. @p envelope may be null.
 *
 * @retval OFISHIM_ERR_TRUNCATED The first @p capacity bytes are stored, the rest is dropped, and
 *                               @p envelope has the true length. The send succeeds.
 */
OFISHIM_API ofishim_status ofishim_receive(ofishim_context *context, int peer, uint64_t tag,
                                           uint64_t mask, void *buffer, size_t capacity,
                                           ofishim_envelope *envelope) OFISHIM_NOEXCEPT;

/**
 * Describe the message that a receive would take now, and leave it there. Does not wait. Another
 * thread's receive may take it first. @p envelope may be null. If there is none from a named peer,
 * that peer is pinged, and must answer within the timeout.
 *
 * @retval OFISHIM_AGAIN No such message has come.
 */
OFISHIM_API ofishim_status ofishim_probe(ofishim_context *context, int peer, uint64_t tag,
                                         uint64_t mask,
                                         ofishim_envelope *envelope) OFISHIM_NOEXCEPT;

/** A started send, receive or one-sided operation. It is freed by the wait or test that returns its
 * outcome. */
typedef struct ofishim_request ofishim_request;

/**
 * Called once when an operation completes; after a failure ofishim_last_error() says why. It runs
 * on the progress thread or inside any thread's call on the context, even the call that started the
 * operation. It may start, probe, test and cancel, but must not wait. Callbacks of one context run
 * one at a time. The library sets the envelope's `struct_size`.
 */
typedef void (*ofishim_callback)(void *user, ofishim_status status,
                                 const ofishim_envelope *envelope);

/**
 * Start sending @p count pieces as one message, without waiting. Keep their bytes unchanged until
 * it completes; the list itself is not kept. Give @p callback, @p request or both. Unless this
 * returns ::OFISHIM_OK, nothing was started and nothing is called.
 *
 * @retval OFISHIM_AGAIN The send queue to @p peer is full. Trying again also makes progress.
 */
OFISHIM_API ofishim_status ofishim_send_start(ofishim_context *context, int peer, uint64_t tag,
                                              const struct iovec *pieces, size_t count,
                                              ofishim_callback callback, void *user,
                                              ofishim_request **request) OFISHIM_NOEXCEPT;

/**
 * Start an ofishim_receive(), which completes as ofishim_send_start() describes. Any number may be
 * waiting.
 */
OFISHIM_API ofishim_status ofishim_receive_start(ofishim_context *context, int peer, uint64_t tag,
                                                 uint64_t mask, void *buffer, size_t capacity,
                                                 ofishim_callback callback, void *user,
                                                 ofishim_request **request) OFISHIM_NOEXCEPT;

/**
 * Have the one-sided operation of @p ticket complete as a message does: by @p callback, through
 * @p request, or both. That happens when ofishim_wait() would return, with its status, and may be
 * at once. The envelope has the peer ::OFISHIM_ANY_PEER, and otherwise zeros. Since 1.2.
 *
 * @retval OFISHIM_ERR_ARGUMENT The operation is under way, and has a request already.
 */
OFISHIM_API ofishim_status ofishim_request_from_ticket(ofishim_context *context,
                                                       ofishim_ticket ticket,
                                                       ofishim_callback callback, void *user,
                                                       ofishim_request **request) OFISHIM_NOEXCEPT;

/** A message that ofishim_claim() has taken out of matching. Since 1.1. */
typedef struct ofishim_message ofishim_message;

/**
 * Like ofishim_probe(), but no other receive or probe can then take the message, as with
 * MPI_Improbe. Pass @p message to ofishim_receive_claimed() once. Since 1.1.
 */
OFISHIM_API ofishim_status ofishim_claim(ofishim_context *context, int peer, uint64_t tag,
                                         uint64_t mask, ofishim_envelope *envelope,
                                         ofishim_message **message) OFISHIM_NOEXCEPT;

/**
 * ofishim_receive_start() for a claimed @p message, which is gone if this returns ::OFISHIM_OK.
 * Since 1.1.
 */
OFISHIM_API ofishim_status ofishim_receive_claimed(ofishim_context *context,
                                                   ofishim_message *message, void *buffer,
                                                   size_t capacity, ofishim_callback callback,
                                                   void *user,
                                                   ofishim_request **request) OFISHIM_NOEXCEPT;

/**
 * Wait until @p request is complete and its callback has returned, free it, and return the
 * operation's status. @p envelope may be null.
 *
 * @retval OFISHIM_ERR_ARGUMENT A bad @p envelope, or a callback would wait. @p request is kept.
 * @par Threads
 * No other thread may be waiting on or testing @p request.
 */
OFISHIM_API ofishim_status ofishim_request_wait(ofishim_request *request,
                                                ofishim_envelope *envelope) OFISHIM_NOEXCEPT;

/** Like ofishim_request_wait(), but returns ::OFISHIM_AGAIN, keeping @p request, if it would wait.
 */
OFISHIM_API ofishim_status ofishim_request_test(ofishim_request *request,
                                                ofishim_envelope *envelope) OFISHIM_NOEXCEPT;

/**
 * Complete a receive that no message has matched with ::OFISHIM_ERR_CANCELED. Any other request
 * continues normally. Either way, it must still be waited on or tested.
 *
 * @par Threads
 * Another thread may be waiting on @p request only if nothing else can complete it, since the wait
 * frees it. To end a thread's wait for any peer, send a message to your own rank.
 */
OFISHIM_API ofishim_status ofishim_request_cancel(ofishim_request *request) OFISHIM_NOEXCEPT;

OFISHIM_END_DECLS
#endif
