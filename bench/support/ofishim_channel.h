/* A channel between two ranks. */
#pragma once

#include "ofishim_link.h"

/* Skips events of other kinds. */
static inline ofishim_event await(ofishim_context *context, ofishim_event_kind kind)
{
    ofishim_event event = {.struct_size = sizeof event};
    while (!done(ofishim_channel_poll(context, OFISHIM_FOREVER, &event)) || event.kind != kind) {
        require(event.status == OFISHIM_OK, event.reason);
    }
    return event;
}

/* Collective over two ranks, of which the first `leads`. */
static inline ofishim_channel *connect_channel(ofishim_context *context, bool leads,
                                               const ofishim_channel_options *options)
{
    ofishim_channel *channel = NULL;
    ofishim_listener *listener = NULL;
    ofishim_address address = {{0}};
    if (leads) {
        done(ofishim_listener_open(context, NULL, NULL, &listener));
        done(ofishim_listener_get_address(listener, &address));
    }
    MPI_Bcast(&address, sizeof address, MPI_BYTE, 0, MPI_COMM_WORLD);
    if (leads) {
        channel = await(context, OFISHIM_EVENT_INCOMING).channel;
        done(ofishim_channel_accept(channel, options));
    } else {
        done(ofishim_channel_connect(context, &address, options, &channel));
    }
    await(context, OFISHIM_EVENT_CONNECTED);
    ofishim_listener_close(listener);
    return channel;
}
