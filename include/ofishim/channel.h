/**
 * @file
 * Channels: connections that carry whole messages both ways, in order, driven by an event loop.
 *
 * **Events.** No call here waits for the network, except ofishim_channel_poll() when asked to. That
 * call makes progress on all of a context's channels and reports their events; the progress thread
 * does not drive channels. ofishim_channel_descriptor() says when to call it.
 *
 * **Lifetime.** A channel comes from ofishim_channel_connect() or from ::OFISHIM_EVENT_INCOMING.
 * Its last event is ::OFISHIM_EVENT_REFUSED, or ::OFISHIM_EVENT_CLOSED if it was ever connected.
 * The handle lives until ofishim_channel_close(), or until the context is closed.
 *
 * **Failure.** A peer that exits or is killed closes the channel. An idle channel sends nothing, so
 * it does not notice a cut link. Anyone who can reach a listener can connect to it.
 *
 * **Errors.** A call that takes a context returns ::OFISHIM_ERR_UNSUPPORTED if the context's
 * `channels` capability is absent. The `tcp` and `verbs` providers have it, with open membership.
 */
#ifndef OFISHIM_CHANNEL_H
#define OFISHIM_CHANNEL_H

#include <ofishim/peer.h>

#include <sys/uio.h>

OFISHIM_BEGIN_DECLS

/** Accepts incoming connections, like a listening socket. */
typedef struct ofishim_listener ofishim_listener;

/** One end of a connection. */
typedef struct ofishim_channel ofishim_channel;

/** The most pieces that one message is gathered from. */
#define OFISHIM_CHANNEL_MAX_PIECES 32

/**
 * Listen at @p address. Port 0 picks a free port; a null address means a free port on the context's
 * interface.
 * @p user comes back in each ::OFISHIM_EVENT_INCOMING.
 *
 * @retval OFISHIM_ERR_ARGUMENT @p address is not an IP address and port.
 * @retval OFISHIM_ERR_PROVIDER The port is taken, or the address is not this host's.
 */
OFISHIM_API ofishim_status ofishim_listener_open(ofishim_context *context,
                                                 const ofishim_address *address, void *user,
                                                 ofishim_listener **listener) OFISHIM_NOEXCEPT;

/** Where @p listener listens, with the port that it got. */
OFISHIM_API ofishim_status ofishim_listener_get_address(const ofishim_listener *listener,
                                                        ofishim_address *address) OFISHIM_NOEXCEPT;

/**
 * Stop listening, refuse the connections that were not yet accepted, and free the handle. Accepted
 * channels go on. No later event has the listener's `user`. Null is ignored.
 *
 * @par Threads
 * No other thread may be using the handle.
 */
OFISHIM_API void ofishim_listener_close(ofishim_listener *listener) OFISHIM_NOEXCEPT;

/** Options for one end of a channel, which takes about 2 x `depth` x `max_message` bytes. */
typedef struct ofishim_channel_options {
    size_t struct_size; /**< `sizeof(ofishim_channel_options)`. */
    void *user;         /**< Comes back in the channel's events. */
    size_t max_message; /**< Default 64 KiB, at most 1 GiB. The smaller of both ends applies. */
    size_t depth;       /**< Buffers in each direction. Default 16, at most 256. */
    /** For connecting and shutting down, or ::OFISHIM_FOREVER. Default: the context's timeout. */
    int64_t timeout_ms;
    /**
     * Memory that zero-copy sends come from, mapped until the channel is closed. A provider that
     * must register memory, as `verbs` must, registers this once, and copies pieces outside it.
     */
    const void *source;
    size_t source_length; /**< Bytes at `source`. */
} ofishim_channel_options;

/**
 * Start connecting to the listener at @p address. ::OFISHIM_EVENT_CONNECTED or
 * ::OFISHIM_EVENT_REFUSED follows.
 *
 * @retval OFISHIM_ERR_ARGUMENT @p address is not an IP address and port, or an option is too large.
 * @retval OFISHIM_ERR_MEMORY   On RDMA hardware, a context's channels have 65,536 buffers in all.
 */
OFISHIM_API ofishim_status ofishim_channel_connect(ofishim_context *context,
                                                   const ofishim_address *address,
                                                   const ofishim_channel_options *options,
                                                   ofishim_channel **channel) OFISHIM_NOEXCEPT;

/**
 * Accept the channel of an ::OFISHIM_EVENT_INCOMING. ::OFISHIM_EVENT_CONNECTED or
 * ::OFISHIM_EVENT_REFUSED follows. To refuse it instead, close it.
 *
 * @retval OFISHIM_ERR_ARGUMENT It is not waiting to be accepted, or an option is too large.
 * @retval OFISHIM_ERR_MEMORY   As for ofishim_channel_connect().
 */
OFISHIM_API ofishim_status ofishim_channel_accept(
    ofishim_channel *channel, const ofishim_channel_options *options) OFISHIM_NOEXCEPT;

/** What is known about a channel. */
typedef struct ofishim_channel_info {
    size_t struct_size;    /**< Set by the caller to `sizeof(ofishim_channel_info)`. */
    ofishim_address local; /**< This end; all zeros until the channel is connected. */
    ofishim_address peer;  /**< The other end. */
    size_t max_message;    /**< The longest message; 0 until the channel is connected. */
} ofishim_channel_info;

/** Fill @p info, as far as its `struct_size` reaches. It still works after the channel ends. */
OFISHIM_API ofishim_status ofishim_channel_get_info(const ofishim_channel *channel,
                                                    ofishim_channel_info *info) OFISHIM_NOEXCEPT;

/**
 * A flag of a send: more messages follow, so this one may wait to share their buffer. It is sent
 * with the channel's next send without the flag, or by the time ofishim_channel_poll() has no event
 * left.
 */
#define OFISHIM_CHANNEL_MORE 1U

/**
 * Copy @p count pieces, at most ::OFISHIM_CHANNEL_MAX_PIECES, and send them as one message.
 *
 * @retval OFISHIM_AGAIN        Nothing was taken: the buffers are full, or the channel is not yet
 *                              connected. ::OFISHIM_EVENT_WRITABLE, or the channel's end, follows.
 * @retval OFISHIM_ERR_ARGUMENT Too many pieces, or more bytes than `max_message`.
 * @retval OFISHIM_ERR_CLOSED   The channel has ended, or either side has shut it down.
 */
OFISHIM_API ofishim_status ofishim_channel_send(ofishim_channel *channel,
                                                const struct iovec *pieces, size_t count,
                                                unsigned flags) OFISHIM_NOEXCEPT;

/**
 * Like ofishim_channel_send(), and in order with it, but without copying the data: keep it
 * unchanged until the ::OFISHIM_EVENT_SENT that carries @p cookie. The list itself is not kept.
 * Pieces that are short, or more than the provider can gather, are copied all the same.
 */
OFISHIM_API ofishim_status ofishim_channel_send_zero_copy(ofishim_channel *channel,
                                                          const struct iovec *pieces, size_t count,
                                                          unsigned flags,
                                                          void *cookie) OFISHIM_NOEXCEPT;

/**
 * Start a graceful shutdown. Both sides receive every message that was sent so far, and then
 * ::OFISHIM_EVENT_CLOSED with ::OFISHIM_OK. Doing so again, or after the end, changes nothing.
 *
 * @retval OFISHIM_ERR_ARGUMENT The channel is not yet connected.
 */
OFISHIM_API ofishim_status ofishim_channel_shutdown(ofishim_channel *channel) OFISHIM_NOEXCEPT;

/**
 * Free @p channel at once. It has no more events, and the buffers of its zero-copy sends may be
 * reused. Unless it had ended, messages in flight may be lost, and the other side sees a failure.
 * Null is ignored.
 *
 * @par Threads
 * No other thread may be using the handle, or a message that came on it.
 */
OFISHIM_API void ofishim_channel_close(ofishim_channel *channel) OFISHIM_NOEXCEPT;

/** What happened. Later releases may add values: ignore those that you do not know. */
typedef enum ofishim_event_kind OFISHIM_OPEN_ENUM {
    OFISHIM_EVENT_INCOMING = 1,  /**< A new channel asks to connect: accept or close it. */
    OFISHIM_EVENT_CONNECTED = 2, /**< The channel is ready. */
    /** It did not connect. The status is ::OFISHIM_ERR_REFUSED or ::OFISHIM_ERR_TIMEOUT. */
    OFISHIM_EVENT_REFUSED = 3,
    OFISHIM_EVENT_MESSAGE = 4, /**< A message came. */
    /** A zero-copy send is complete; ::OFISHIM_ERR_CLOSED if the channel ended before that. */
    OFISHIM_EVENT_SENT = 5,
    OFISHIM_EVENT_WRITABLE = 6, /**< There is room again, after a send returned ::OFISHIM_AGAIN. */
    /** It ended: ::OFISHIM_OK after a shutdown, else ::OFISHIM_ERR_PEER or ::OFISHIM_ERR_TIMEOUT.
     */
    OFISHIM_EVENT_CLOSED = 7
} ofishim_event_kind;

/** One event. What it points to lives until the next poll, or until its channel is closed. */
typedef struct ofishim_event {
    size_t struct_size;       /**< Set by the caller to `sizeof(ofishim_event)`. */
    ofishim_event_kind kind;  /**< What happened. */
    ofishim_status status;    /**< ::OFISHIM_OK, or what went wrong. */
    ofishim_channel *channel; /**< To which channel. */
    void *user;               /**< The channel's `user`, or its listener's until accepted. */
    const void *data;         /**< A message's bytes, aligned to 8. */
    size_t length;            /**< The message's length. */
    void *cookie;             /**< The cookie of a zero-copy send. */
    const char *reason;       /**< Why the channel was refused or closed; otherwise empty. */
} ofishim_event;

/**
 * Make progress on the context's channels and take the next event, waiting up to @p timeout_ms for
 * one: 0 does not wait, and ::OFISHIM_FOREVER does not give up. Channels are polled round-robin. A
 * receiver that does not poll holds back its senders.
 *
 * @retval OFISHIM_AGAIN There was no event in time, or a signal's handler ran.
 * @par Threads
 * One thread of a context at a time. Others may meanwhile make any other call.
 */
OFISHIM_API ofishim_status ofishim_channel_poll(ofishim_context *context, int64_t timeout_ms,
                                                ofishim_event *event) OFISHIM_NOEXCEPT;

/**
 * A descriptor for `epoll`, `poll` or `select`, readable whenever ofishim_channel_poll() has work,
 * and not readable once that has returned ::OFISHIM_AGAIN and the channels are idle. If you use
 * `EPOLLET`, poll until then. It belongs to the context: do not read or close it.
 */
OFISHIM_API ofishim_status ofishim_channel_descriptor(ofishim_context *context,
                                                      int *descriptor) OFISHIM_NOEXCEPT;

OFISHIM_END_DECLS
#endif
