#include "plain.h"

#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>

#include <string.h>
#include <unistd.h>

enum { PATIENCE = 20000 }; // Polls, a millisecond apart.

static struct fi_info *find_loopback(const ofishim_fi_table *fi)
{
    struct fi_info *hints = fi->allocinfo();
    assert_non_null(hints);
    hints->caps = FI_MSG;
    hints->ep_attr->type = FI_EP_RDM;
    hints->fabric_attr->prov_name = strdup("tcp;ofi_rxm");
    struct fi_info *info = NULL;
    assert_int_equal(fi->getinfo(FI_VERSION(1, 15), "127.0.0.1", NULL, FI_SOURCE, hints, &info), 0);
    fi->freeinfo(hints);
    return info;
}

static void exchange(struct fid_ep *endpoint, struct fid_cq *queue, fi_addr_t self)
{
    char received[8] = "";
    assert_int_equal(fi_recv(endpoint, received, sizeof received, NULL, FI_ADDR_UNSPEC, NULL), 0);
    ssize_t sent = -FI_EAGAIN;
    struct fi_cq_entry entry;
    for (int polls = 0; polls < PATIENCE && fi_cq_read(queue, &entry, 1) != 1; ++polls) {
        if (sent == -FI_EAGAIN) sent = fi_inject(endpoint, "hello", 6, self);
        usleep(1000);
    }
    assert_string_equal(received, "hello");
}

void send_a_message_to_self(const ofishim_fi_table *fi)
{
    struct fi_info *info = find_loopback(fi);
    struct fid_fabric *fabric = NULL;
    struct fid_domain *domain = NULL;
    struct fid_av *addresses = NULL;
    struct fid_cq *queue = NULL;
    struct fid_ep *endpoint = NULL;
    struct fi_av_attr table = {.type = FI_AV_TABLE};
    struct fi_cq_attr contexts = {.format = FI_CQ_FORMAT_CONTEXT};
    assert_int_equal(fi->fabric(info->fabric_attr, &fabric, NULL), 0);
    assert_int_equal(fi_domain(fabric, info, &domain, NULL), 0);
    assert_int_equal(fi_av_open(domain, &table, &addresses, NULL), 0);
    assert_int_equal(fi_cq_open(domain, &contexts, &queue, NULL), 0);
    assert_int_equal(fi_endpoint(domain, info, &endpoint, NULL), 0);
    assert_int_equal(fi_ep_bind(endpoint, &addresses->fid, 0), 0);
    assert_int_equal(fi_ep_bind(endpoint, &queue->fid, FI_TRANSMIT | FI_RECV), 0);
    assert_int_equal(fi_enable(endpoint), 0);

    char name[64];
    size_t length = sizeof name;
    fi_addr_t self = FI_ADDR_NOTAVAIL;
    assert_int_equal(fi_getname(&endpoint->fid, name, &length), 0);
    assert_int_equal(fi_av_insert(addresses, name, 1, &self, 0, NULL), 1);
    exchange(endpoint, queue, self);

    assert_int_equal(fi_close(&endpoint->fid), 0);
    assert_int_equal(fi_close(&queue->fid), 0);
    assert_int_equal(fi_close(&addresses->fid), 0);
    assert_int_equal(fi_close(&domain->fid), 0);
    assert_int_equal(fi_close(&fabric->fid), 0);
    fi->freeinfo(info);
}

void assert_load_fails(const char *library, const char *words)
{
    static const ofishim_fi_table stale;
    const ofishim_fi_table *fi = &stale;
    assert_int_equal(ofishim_load(OFISHIM_FI_HEADER_VERSION, library, &fi), OFISHIM_ERR_LIBRARY);
    assert_null(fi);
    if (strstr(ofishim_last_error(), words) == NULL) fail_msg("%s", ofishim_last_error());
}
