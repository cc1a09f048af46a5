/* A channel between two ranks, in turns with a TCP socket that blocks and with one that is polled.
 * A send on either returns when its buffer may be reused, and holds nothing back for the next.
 */
#include "ofishim_channel.h"
#include "together.h"
#include "turns.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { SMALL = 8, LARGE = 64 << 10 };

typedef struct {
    void (*send)(size_t bytes);           /* From `source`. */
    const char *(*receive)(size_t bytes); /* Returns the message. */
} Carrier;

typedef struct {
    const char *name;
    const Carrier *carrier;
    bool streams;
    size_t bytes;
    int count; /* Of round trips or messages in a turn. */
} Row;

static _Alignas(4096) char source[LARGE], sink[LARGE];
static bool leads;
static ofishim_context *context;
static ofishim_channel *channel;
static int connection, socket_flags;

static void channel_send(size_t bytes)
{
    const struct iovec piece = {source, bytes};
    while (!done(ofishim_channel_send(channel, &piece, 1, 0)))
        await(context, OFISHIM_EVENT_WRITABLE);
}

static const char *channel_receive(size_t bytes)
{
    const ofishim_event event = await(context, OFISHIM_EVENT_MESSAGE);
    require_data(event.length == bytes, "channel");
    return event.data;
}

static size_t moved(ssize_t result)
{
    require(result > 0 || (result < 0 && (errno == EAGAIN || errno == EINTR)), "its connection");
    return result > 0 ? (size_t)result : 0;
}

static void socket_send(size_t bytes)
{
    for (size_t at = 0; at < bytes;) {
        at += moved(send(connection, source + at, bytes - at, socket_flags));
    }
}

static const char *socket_receive(size_t bytes)
{
    for (size_t at = 0; at < bytes;) {
        at += moved(recv(connection, sink + at, bytes - at, socket_flags));
    }
    return sink;
}

/* On a free port of the address that this host's name has. */
static void listen_here(int listener, struct sockaddr_in *address)
{
    char host[HOST_NAME_MAX + 1];
    const struct addrinfo hints = {.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
    struct addrinfo *found = NULL;
    socklen_t length = sizeof *address;
    require(gethostname(host, sizeof host) == 0 && getaddrinfo(host, NULL, &hints, &found) == 0 &&
                bind(listener, found->ai_addr, found->ai_addrlen) == 0 &&
                listen(listener, 1) == 0 &&
                getsockname(listener, (struct sockaddr *)address, &length) == 0,
            "to listen on its host's address");
    freeaddrinfo(found);
}

static void connect_socket(void)
{
    const int first = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in address = {0};
    if (leads) listen_here(first, &address);
    MPI_Bcast(&address, sizeof address, MPI_BYTE, 0, MPI_COMM_WORLD);
    if (leads) {
        connection = accept(first, NULL, NULL);
        close(first);
    } else {
        connection = first;
        require(connect(first, (struct sockaddr *)&address, sizeof address) == 0, "to connect");
    }
    const int on = 1;
    require(setsockopt(connection, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0, "TCP_NODELAY");
}

/* Each message ends in its number. The first of a turn is compared whole. */
static void receive_checked(const Row *row, int number)
{
    const char *message = row->carrier->receive(row->bytes);
    const size_t last = row->bytes - 1;
    require_data(message[last] == (char)number &&
                     (number > 0 || memcmp(message, source, last) == 0),
                 row->name);
}

static double take_turn(const void *subject, int round)
{
    const Row *row = subject;
    const Carrier *carrier = row->carrier;
    for (size_t at = 0; at < row->bytes; at++) source[at] = (char)((size_t)round + at / 7);
    const double start = now();
    for (int number = 0; number < row->count; number++) {
        source[row->bytes - 1] = (char)number;
        if (!leads) receive_checked(row, number);
        if (leads || !row->streams) carrier->send(row->bytes);
        if (leads && !row->streams) receive_checked(row, number);
    }
    /* The last receiver answers with a byte, which keeps the other end driving its channel. */
    if (leads == row->streams) {
        carrier->receive(1);
    } else {
        carrier->send(1);
    }
    const double seconds = (now() - start) / row->count;
    if (leads) report_payload((double)row->bytes * row->count);
    return seconds;
}

static void measure(const char *kind, Row ours)
{
    static const Carrier on_channel = {channel_send, channel_receive};
    static const Carrier on_socket = {socket_send, socket_receive};
    const RowName stem = sized_name(kind, ours.bytes);
    for (int polls = 0; polls < 2; polls++) {
        char name[sizeof stem + 16];
        (void)snprintf(name, sizeof name, "%s_%s", stem.text, polls ? "polled" : "blocking");
        socket_flags = polls ? MSG_DONTWAIT : 0;
        ours.name = name;
        ours.carrier = &on_channel;
        Row plain = ours;
        plain.carrier = &on_socket;
        if (wanted(name))
            measure_in_turns(name, (Side){take_turn, &ours}, (Side){take_turn, &plain});
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    leads = other_rank() == 1;
    context = open_context(MPI_COMM_WORLD, OFISHIM_NEED_REQUIRED);
    channel = connect_channel(context, leads, NULL);
    connect_socket();
    measure("channel_round_trip", (Row){.bytes = SMALL, .count = 200});
    measure("channel_round_trip", (Row){.bytes = LARGE, .count = 80});
    measure("channel_stream", (Row){.streams = true, .bytes = SMALL, .count = 1000});
    measure("channel_stream", (Row){.streams = true, .bytes = LARGE, .count = 250});
    MPI_Barrier(MPI_COMM_WORLD);
    close(connection);
    done(ofishim_close(context));
    MPI_Finalize();
    return 0;
}
