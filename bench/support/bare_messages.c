#include "bare_messages.h"

#include "bare_fabric.h"
#include "report.h"

#include <mpi.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_tagged.h>

#include <netinet/in.h>

enum { PING_TAG = 2, STREAM_TAG };

static Way way;
static bool tagged;

static bool posted(long result)
{
    if (result == -FI_EAGAIN) {
        fi_cq_read(way.queue, NULL, 0);
        return false;
    }
    must(result, "posting");
    return true;
}

static struct fi_cq_msg_entry next_completion(void)
{
    struct fi_cq_msg_entry entry;
    long count = 0;
    while ((count = fi_cq_read(way.queue, &entry, 1)) == -FI_EAGAIN) {
    }
    must(count, "reading a completion");
    return entry;
}

static void post_receive(void *buffer, size_t bytes, uint64_t tag)
{
    while (!posted(tagged
                       ? fi_trecv(way.endpoint, buffer, bytes, NULL, FI_ADDR_UNSPEC, tag, 0, buffer)
                       : fi_recv(way.endpoint, buffer, bytes, NULL, FI_ADDR_UNSPEC, buffer))) {
    }
}

static void send_value(long value)
{
    while (!posted(tagged ? fi_tinject(way.endpoint, &value, PING_BYTES, way.partner, PING_TAG)
                          : fi_inject(way.endpoint, &value, PING_BYTES, FI_ADDR_UNSPEC))) {
    }
}

static long receive_value(void)
{
    long value = -1;
    post_receive(&value, PING_BYTES, PING_TAG);
    next_completion();
    return value;
}

static void stream_out(int count)
{
    for (int number = 0; number < count + STREAM_WINDOW; number++) {
        if (number >= STREAM_WINDOW) next_completion();
        while (number < count &&
               !posted(tagged ? fi_tsend(way.endpoint, stream_source, STREAM_BYTES, NULL,
                                         way.partner, STREAM_TAG, NULL)
                              : fi_send(way.endpoint, stream_source, STREAM_BYTES, NULL,
                                        FI_ADDR_UNSPEC, NULL))) {
        }
    }
}

static void stream_in(int count)
{
    for (int number = 0; number < count + STREAM_WINDOW; number++) {
        if (number >= STREAM_WINDOW) {
            const struct fi_cq_msg_entry entry = next_completion();
            check_streamed(entry.op_context, entry.len);
        }
        if (number < count)
            post_receive(stream_sinks[number % STREAM_WINDOW], STREAM_BYTES, STREAM_TAG);
    }
}

static struct fi_info *await_event(struct fid_eq *events, uint32_t expected)
{
    struct fi_eq_cm_entry entry;
    uint32_t kind = 0;
    long length = 0;
    while ((length = fi_eq_read(events, &kind, &entry, sizeof entry, 0)) == -FI_EAGAIN) {
    }
    must(length, "connecting");
    require(kind == expected, "connection events in order");
    return entry.info;
}

static Way connect_ranks(int rank)
{
    struct fi_info *info = find_provider("tcp", FI_EP_MSG, FI_MSG);
    struct fid_fabric *fabric = NULL;
    struct fid_domain *domain = NULL;
    struct fid_eq *events = NULL;
    struct fid_pep *listener = NULL;
    Way made = {0};
    MUST(fi_fabric(info->fabric_attr, &fabric, NULL));
    MUST(fi_eq_open(fabric, &(struct fi_eq_attr){.wait_obj = FI_WAIT_FD}, &events, NULL));
    MUST(fi_domain(fabric, info, &domain, NULL));
    MUST(fi_cq_open(domain, &(struct fi_cq_attr){.format = FI_CQ_FORMAT_MSG}, &made.queue, NULL));

    struct sockaddr_in6 name = {0};
    size_t length = sizeof name;
    if (rank == 0) {
        MUST(fi_passive_ep(fabric, info, &listener, NULL));
        MUST(fi_pep_bind(listener, &events->fid, 0));
        MUST(fi_listen(listener));
        MUST(fi_getname(&listener->fid, &name, &length));
    }
    MPI_Bcast(&name, sizeof name, MPI_BYTE, 0, MPI_COMM_WORLD);
    MUST(fi_endpoint(domain, rank == 0 ? await_event(events, FI_CONNREQ) : info, &made.endpoint,
                     NULL));
    MUST(fi_ep_bind(made.endpoint, &events->fid, 0));
    MUST(fi_ep_bind(made.endpoint, &made.queue->fid, FI_TRANSMIT | FI_RECV));
    MUST(fi_enable(made.endpoint));
    MUST(rank == 0 ? fi_accept(made.endpoint, NULL, 0) : fi_connect(made.endpoint, &name, NULL, 0));
    await_event(events, FI_CONNECTED);
    return made;
}

static const Carrier carrier = {send_value, receive_value, stream_out, stream_in};

const Carrier *bare_tagged_messages(void)
{
    way = way_to_partner();
    tagged = true;
    return &carrier;
}

const Carrier *bare_channel(int rank)
{
    way = connect_ranks(rank);
    tagged = false;
    return &carrier;
}
