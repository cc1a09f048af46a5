/* Tagged messages and channels between two ranks, on default settings, in turns with bare
 * libfabric. */
#include "bare_fabric.h"
#include "bare_messages.h"
#include "ofishim_channel.h"

#include <string.h>

enum { PING_TAG, STREAM_TAG };

static ofishim_context *context;
static ofishim_channel *channel;
static int partner;

static void tagged_send(long value)
{
    done(ofishim_send(context, partner, PING_TAG, &value, PING_BYTES));
}

static long tagged_receive(void)
{
    long value = -1;
    done(ofishim_receive(context, partner, PING_TAG, OFISHIM_EXACT_TAG, &value, PING_BYTES, NULL));
    return value;
}

static void tagged_stream_out(int count)
{
    const struct iovec piece = {stream_source, STREAM_BYTES};
    ofishim_request *requests[STREAM_WINDOW];
    for (int number = 0; number < count + STREAM_WINDOW; number++) {
        ofishim_request **request = &requests[number % STREAM_WINDOW];
        if (number >= STREAM_WINDOW) done(ofishim_request_wait(*request, NULL));
        while (number < count && !done(ofishim_send_start(context, partner, STREAM_TAG, &piece, 1,
                                                          NULL, NULL, request))) {
        }
    }
}

static void tagged_stream_in(int count)
{
    ofishim_request *requests[STREAM_WINDOW];
    for (int number = 0; number < count + STREAM_WINDOW; number++) {
        const int slot = number % STREAM_WINDOW;
        if (number >= STREAM_WINDOW) {
            ofishim_envelope envelope = {.struct_size = sizeof envelope};
            done(ofishim_request_wait(requests[slot], &envelope));
            check_streamed(stream_sinks[slot], envelope.length);
        }
        if (number >= count) continue;
        done(ofishim_receive_start(context, partner, STREAM_TAG, OFISHIM_EXACT_TAG,
                                   stream_sinks[slot], STREAM_BYTES, NULL, NULL, &requests[slot]));
    }
}

static void channel_send(long value)
{
    const struct iovec piece = {&value, PING_BYTES};
    while (!done(ofishim_channel_send(channel, &piece, 1, 0)))
        await(context, OFISHIM_EVENT_WRITABLE);
}

static long channel_receive(void)
{
    long value = -1;
    memcpy(&value, await(context, OFISHIM_EVENT_MESSAGE).data, PING_BYTES);
    return value;
}

static void channel_stream_out(int count)
{
    const struct iovec piece = {stream_source, STREAM_BYTES};
    for (int sent = 0, returned = 0; returned < count; returned++) {
        while (sent < count && sent - returned < STREAM_WINDOW &&
               done(ofishim_channel_send_zero_copy(channel, &piece, 1, 0, NULL))) {
            sent++;
        }
        await(context, OFISHIM_EVENT_SENT);
    }
}

static void channel_stream_in(int count)
{
    while (count-- > 0) {
        const ofishim_event event = await(context, OFISHIM_EVENT_MESSAGE);
        check_streamed(event.data, event.length);
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    const ofishim_group group = ofishim_mpi_group(MPI_COMM_WORLD);
    require(group.size == 2, "two ranks");
    partner = 1 - group.rank;
    const ofishim_options options = {
        .struct_size = sizeof options, .group = &group, .open_membership = OFISHIM_SWITCH_ON};
    done(ofishim_open(&options, &context));

    open_endpoint(native_tcp_provider(), false);
    measure_exchanges("tagged",
                      &(Carrier){tagged_send, tagged_receive, tagged_stream_out, tagged_stream_in},
                      bare_tagged_messages());
    close_endpoint();
    const ofishim_channel_options streaming = {
        .struct_size = sizeof streaming, .source = stream_source, .source_length = STREAM_BYTES};
    channel = connect_channel(context, group.rank == 0, &streaming);
    measure_exchanges(
        "channel", &(Carrier){channel_send, channel_receive, channel_stream_out, channel_stream_in},
        bare_channel(group.rank));
    MPI_Barrier(MPI_COMM_WORLD);
    done(ofishim_close(context));
    MPI_Finalize();
    return 0;
}
