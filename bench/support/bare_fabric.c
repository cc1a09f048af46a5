#include "bare_fabric.h"

#include "report.h"

#include <mpi.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define POST(call)                                                                                 \
    for (long posted = -FI_EAGAIN; posted == -FI_EAGAIN;) posted = after_posting((call), #call)

enum { TAG = 1, REPLY_BYTES = 8 };

typedef struct {
    char name[256];
    uint64_t key, base;
} Card;

char window[WINDOW_BYTES];
static char inbox[WINDOW_BYTES];
static struct fid_ep *endpoint;
static struct fid_cq *queue;
static fi_addr_t partner;
static Card partner_card;

const char *native_tcp_provider(void)
{
    if (FI_VERSION_LT(fi_version(), FI_VERSION(1, 16))) return "tcp;ofi_rxm";
    return FI_VERSION_LT(fi_version(), FI_VERSION(1, 18)) ? "net" : "tcp";
}

void must(long result, const char *call)
{
    if (result >= 0) return;
    (void)fprintf(stderr, "error: %s: %s\n", call, fi_strerror((int)-result));
    _Exit(EXIT_FAILURE);
}

static long after_posting(long result, const char *call)
{
    if (result == -FI_EAGAIN) {
        fi_cq_read(queue, NULL, 0);
    } else {
        must(result, call);
    }
    return result;
}

static size_t complete(bool sleep)
{
    struct fi_cq_msg_entry entry;
    long count = 0;
    while (count == -FI_EAGAIN || count == 0) {
        count = sleep ? fi_cq_sread(queue, &entry, 1, NULL, 100) : fi_cq_read(queue, &entry, 1);
    }
    must(count, "reading a completion");
    return entry.len;
}

static atomic_bool served;

static void answer_requests(bool sleep)
{
    size_t length = 0;
    do {
        POST(fi_trecv(endpoint, inbox, sizeof inbox, NULL, FI_ADDR_UNSPEC, TAG, 0, NULL));
        length = complete(sleep);
        POST(fi_tinject(endpoint, inbox, REPLY_BYTES, partner, TAG));
    } while (length > 0);
}

static void *answer_asleep(void *unused)
{
    answer_requests(true);
    served = true;
    return unused;
}

void serve_requests(bool busy)
{
    if (!busy) {
        answer_requests(false);
        return;
    }
    pthread_t server;
    served = false;
    require(pthread_create(&server, NULL, answer_asleep, NULL) == 0, "a thread");
    while (!served) {
    }
    pthread_join(server, NULL);
}

void perform(Operation operation, size_t bytes)
{
    const struct iovec local = {window, bytes};
    const struct fi_rma_iov remote = {partner_card.base, bytes, partner_card.key};
    const struct fi_msg_rma message = {
        .msg_iov = &local, .iov_count = 1, .addr = partner, .rma_iov = &remote, .rma_iov_count = 1};
    switch (operation) {
    case WRITE: POST(fi_writemsg(endpoint, &message, FI_COMPLETION | FI_DELIVERY_COMPLETE)); break;
    case READ: POST(fi_readmsg(endpoint, &message, FI_COMPLETION)); break;
    case REQUEST:
        POST(fi_trecv(endpoint, inbox, REPLY_BYTES, NULL, FI_ADDR_UNSPEC, TAG, 0, NULL));
        POST(fi_tsend(endpoint, window, bytes, NULL, partner, TAG, NULL));
        complete(false);
        break;
    }
    complete(false);
}

Way way_to_partner(void)
{
    return (Way){endpoint, queue, partner};
}

struct fi_info *find_provider(const char *provider, enum fi_ep_type type, uint64_t caps)
{
    struct fi_info *hints = fi_allocinfo();
    struct fi_info *info = NULL;
    hints->caps = caps;
    hints->ep_attr->type = type;
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->domain_attr->mr_mode = FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
    MUST(fi_getinfo(FI_VERSION(1, 15), NULL, NULL, 0, hints, &info));
    fi_freeinfo(hints);
    while (info != NULL && strcmp(info->fabric_attr->prov_name, provider) != 0) info = info->next;
    must(info != NULL ? 0 : -FI_ENODATA, provider);
    return info;
}

static void meet_partner(const Card *mine, struct fid_av *addresses)
{
    int rank = 0;
    int size = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    require(size % 2 == 0, "an even number of ranks");
    const int other = (rank + size / 2) % size;
    MPI_Sendrecv(mine, sizeof *mine, MPI_BYTE, other, 0, &partner_card, sizeof partner_card,
                 MPI_BYTE, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MUST(fi_av_insert(addresses, partner_card.name, 1, &partner, 0, NULL));
    if (rank == 0) report_libfabric();
}

void open_endpoint(const char *provider, bool may_sleep)
{
    struct fi_info *info = find_provider(provider, FI_EP_RDM, FI_RMA | FI_TAGGED);
    struct fid_fabric *fabric = NULL;
    struct fid_domain *domain = NULL;
    struct fid_av *addresses = NULL;
    struct fid_mr *region = NULL;
    struct fi_cq_attr queue_attr = {.format = FI_CQ_FORMAT_MSG,
                                    .wait_obj = may_sleep ? FI_WAIT_UNSPEC : FI_WAIT_NONE};
    struct fi_av_attr addresses_attr = {.type = FI_AV_TABLE};
    MUST(fi_fabric(info->fabric_attr, &fabric, NULL));
    MUST(fi_domain(fabric, info, &domain, NULL));
    MUST(fi_cq_open(domain, &queue_attr, &queue, NULL));
    MUST(fi_av_open(domain, &addresses_attr, &addresses, NULL));
    MUST(fi_endpoint(domain, info, &endpoint, NULL));
    MUST(fi_ep_bind(endpoint, &queue->fid, FI_TRANSMIT | FI_RECV));
    MUST(fi_ep_bind(endpoint, &addresses->fid, 0));
    MUST(fi_enable(endpoint));
    MUST(fi_mr_reg(domain, window, sizeof window, FI_REMOTE_READ | FI_REMOTE_WRITE, 0, 1, 0,
                   &region, NULL));

    Card mine = {.key = fi_mr_key(region),
                 .base = info->domain_attr->mr_mode & FI_MR_VIRT_ADDR ? (uint64_t)window : 0};
    size_t length = sizeof mine.name;
    MUST(fi_getname(&endpoint->fid, mine.name, &length));
    meet_partner(&mine, addresses);
}

void poll_until_all_arrive(void)
{
    MPI_Request barrier = MPI_REQUEST_NULL;
    MPI_Ibarrier(MPI_COMM_WORLD, &barrier);
    for (int over = 0; !over; MPI_Test(&barrier, &over, MPI_STATUS_IGNORE)) {
        fi_cq_read(queue, NULL, 0);
    }
}

void close_endpoint(void)
{
    poll_until_all_arrive();
    fi_close(&endpoint->fid);
}
