#include "fake/rig.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

void rig_expect(bool holds, const char *text, int line)
{
    if (holds) return;
    fprintf(stderr, "line %d expected %s\n", line, text);
    _exit(1);
}

struct fi_info *rig_offer(uint64_t caps, enum fi_ep_type type)
{
    struct fi_info *hints = fi_allocinfo();
    struct fi_info *offer = NULL;
    hints->caps = caps;
    hints->mode = FI_CONTEXT | FI_CONTEXT2 | FI_ASYNC_IOV | FI_RX_CQ_DATA;
    hints->ep_attr->type = type;
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_RAW | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED |
                                  FI_MR_PROV_KEY | FI_MR_ENDPOINT;
    (void)fi_getinfo(FI_VERSION(1, 15), NULL, NULL, 0, hints, &offer);
    fi_freeinfo(hints);
    return offer;
}

static bool demands(const struct rig *rig, int mode)
{
    return (rig->info->domain_attr->mr_mode & mode) != 0;
}

struct fid_mr *rig_register(struct rig *rig, void *base, size_t length, uint64_t access)
{
    static uint64_t last_key;
    struct fid_mr *region = NULL;
    EXPECT(fi_mr_reg(rig->domain, base, length, access, 0, ++last_key, 0, &region, NULL) == 0);
    if (demands(rig, FI_MR_ENDPOINT))
        EXPECT(fi_mr_bind(region, &rig->ep->fid, 0) == 0 && fi_mr_enable(region) == 0);
    return region;
}

static void open_endpoint(struct rig *rig)
{
    struct fi_av_attr av_attributes = {0};
    struct fi_cq_attr cq_attributes = {.format = FI_CQ_FORMAT_MSG, .wait_obj = FI_WAIT_FD};
    EXPECT(fi_fabric(rig->info->fabric_attr, &rig->fabric, NULL) == 0);
    EXPECT(fi_domain(rig->fabric, rig->info, &rig->domain, NULL) == 0);
    EXPECT(fi_av_open(rig->domain, &av_attributes, &rig->av, NULL) == 0);
    if (fi_cq_open(rig->domain, &cq_attributes, &rig->cq, NULL) != 0) {
        cq_attributes.wait_obj = FI_WAIT_NONE;
        EXPECT(fi_cq_open(rig->domain, &cq_attributes, &rig->cq, NULL) == 0);
    }
    EXPECT(fi_endpoint(rig->domain, rig->info, &rig->ep, NULL) == 0);
    EXPECT(fi_ep_bind(rig->ep, &rig->av->fid, 0) == 0);
    EXPECT(fi_ep_bind(rig->ep, &rig->cq->fid, FI_TRANSMIT | FI_RECV) == 0);
    EXPECT(fi_enable(rig->ep) == 0);

    char name[1024];
    size_t length = sizeof name;
    EXPECT(fi_getname(&rig->ep->fid, name, &length) == 0);
    EXPECT(fi_av_insert(rig->av, name, 1, &rig->self, 0, NULL) == 1);
}

static void open_memory(struct rig *rig)
{
    const int protection = PROT_READ | PROT_WRITE;
    rig->local = mmap(NULL, RIG_BYTES, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    rig->local_region =
        rig_register(rig, rig->local, RIG_BYTES, FI_SEND | FI_RECV | FI_READ | FI_WRITE);
    rig->descriptor = fi_mr_desc(rig->local_region);

    rig->target_file = memfd_create("target", MFD_CLOEXEC);
    EXPECT(ftruncate(rig->target_file, RIG_BYTES) == 0);
    rig->target = mmap(NULL, RIG_BYTES, protection, MAP_SHARED, rig->target_file, 0);
    rig->target_region =
        rig_register(rig, rig->target, RIG_BYTES, FI_REMOTE_READ | FI_REMOTE_WRITE);
    rig->address = demands(rig, FI_MR_VIRT_ADDR) ? (uintptr_t)rig->target : 0;
    rig->key = fi_mr_key(rig->target_region);
    if (demands(rig, FI_MR_RAW)) {
        uint8_t raw[64];
        size_t length = sizeof raw;
        uint64_t base = 0;
        EXPECT(fi_mr_raw_attr(rig->target_region, &base, raw, &length, 0) == 0);
        EXPECT(fi_mr_map_raw(rig->domain, base, raw, length, &rig->key, 0) == 0);
    }
}

void rig_open(struct rig *rig)
{
    *rig = (struct rig){.info = rig_offer(RIG_CAPS, FI_EP_RDM)};
    if (rig->info == NULL) rig->info = rig_offer(RIG_CAPS & ~FI_ATOMIC, FI_EP_RDM);
    if (rig->info == NULL) rig->info = rig_offer(FI_MSG | FI_RMA, FI_EP_RDM);
    EXPECT(rig->info != NULL);
    open_endpoint(rig);
    open_memory(rig);
    /* Gets past the -FI_EAGAIN of a first contact. */
    while (fi_read(rig->ep, rig->local, 1, rig->descriptor, rig->self, rig->address, rig->key,
                   rig->contexts) == -FI_EAGAIN)
        (void)fi_cq_read(rig->cq, NULL, 0);
    EXPECT(rig_wait(rig, NULL) == 0);
}

void rig_close(struct rig *rig)
{
    if (demands(rig, FI_MR_RAW)) EXPECT(fi_mr_unmap_key(rig->domain, rig->key) == 0);
    struct fid *const order[] = {
        &rig->local_region->fid, &rig->target_region->fid, &rig->ep->fid,     &rig->cq->fid,
        &rig->av->fid,           &rig->domain->fid,        &rig->fabric->fid, NULL};
    for (size_t i = 0; order[i] != NULL; ++i) EXPECT(fi_close(order[i]) == 0);
    fi_freeinfo(rig->info);
}

ssize_t rig_write(struct rig *rig, size_t length, uint64_t flags, void *context)
{
    const struct iovec piece = {rig->local, length};
    const struct fi_rma_iov place = {rig->address, length, rig->key};
    const struct fi_msg_rma call = {&piece, &rig->descriptor, 1, rig->self, &place, 1, context, 0};
    return fi_writemsg(rig->ep, &call, flags);
}

int rig_wait(struct rig *rig, void **context)
{
    struct fi_cq_msg_entry entry = {0};
    struct fi_cq_err_entry failure = {0};
    ssize_t count = 0;
    while ((count = fi_cq_read(rig->cq, &entry, 1)) == -FI_EAGAIN) usleep(20);
    if (count == -FI_EAVAIL) EXPECT(fi_cq_readerr(rig->cq, &failure, 0) == 1);
    if (context != NULL) *context = count == 1 ? entry.op_context : failure.op_context;
    return failure.err;
}
