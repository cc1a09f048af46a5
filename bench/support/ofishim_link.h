/* The calls that message_steps.h needs, on ofishim's C API. */
#pragma once

#include "report.h"

#include <ofishim/mpi.h>
#include <ofishim/ofishim.h>

typedef struct {
    ofishim_context *context;
    int peer;
} Link;

typedef ofishim_request *Request;

/* False if the call must be made again. An error ends the job. */
static inline bool done(ofishim_status status)
{
    if (status != OFISHIM_OK && status != OFISHIM_AGAIN) require(false, ofishim_last_error());
    return status == OFISHIM_OK;
}

/* Collective over `ranks`. */
static inline ofishim_context *open_context(MPI_Comm ranks, ofishim_need channels)
{
    const ofishim_group group = ofishim_mpi_group(ranks);
    const ofishim_options options = {
        .struct_size = sizeof options, .group = &group, .channels = channels};
    ofishim_context *context = NULL;
    done(ofishim_open(&options, &context));
    report_libfabric();
    return context;
}

static inline void send_message(Link link, int tag, const void *data, size_t bytes)
{
    done(ofishim_send(link.context, link.peer, (uint64_t)tag, data, bytes));
}

static inline void receive_message(Link link, int tag, void *data, size_t bytes)
{
    done(ofishim_receive(link.context, link.peer, (uint64_t)tag, OFISHIM_EXACT_TAG, data, bytes,
                         NULL));
}

static inline void start_send(Link link, int tag, void *data, size_t bytes, Request *request)
{
    const struct iovec piece = {data, bytes};
    while (!done(ofishim_send_start(link.context, link.peer, (uint64_t)tag, &piece, 1, NULL, NULL,
                                    request))) {
    }
}

static inline void start_receive(Link link, int tag, void *data, size_t bytes, Request *request)
{
    done(ofishim_receive_start(link.context, link.peer, (uint64_t)tag, OFISHIM_EXACT_TAG, data,
                               bytes, NULL, NULL, request));
}

static inline void wait_for(Request *requests, int count)
{
    for (int i = 0; i < count; i++) done(ofishim_request_wait(requests[i], NULL));
}
