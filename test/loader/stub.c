// The least that passes for a libfabric, without symbol versions. It claims the release in
// TEST_STUB_VERSION ("2.6"), allocates structs of exactly that release's size, rejects the hints
// that it would, and takes signals as some of libfabric's dependencies do.
#include <rdma/fabric.h>
#include <rdma/fi_errno.h>

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#define EXPORT __attribute__((visibility("default")))

#ifdef STUB_NEEDS_DEPENDENCY
extern int stub_dependency;
EXPORT int *stub_uses_dependency = &stub_dependency;
#endif

static void take_signal(int number)
{
    (void)number;
}

__attribute__((constructor)) static void on_load(void)
{
    (void)signal(SIGTERM, take_signal);
}

EXPORT uint32_t fi_version(void)
{
    const char *text = getenv("TEST_STUB_VERSION");
    if (text == NULL) return FI_VERSION(1, 15);
    char *dot = NULL;
    const uint32_t major = (uint32_t)strtoul(text, &dot, 10);
    return FI_VERSION(major, (uint32_t)strtoul(dot + 1, NULL, 10));
}

static void *copy_of(const void *model, size_t size)
{
    void *copy = calloc(1, size);
    return copy != NULL && model != NULL ? memcpy(copy, model, size) : copy;
}

// Names are shared, so callers must not set any.
EXPORT struct fi_info *fi_dupinfo(const struct fi_info *info)
{
    static const struct fi_info empty;
    if (info == NULL) info = &empty;
    struct fi_info *copy = copy_of(info, sizeof *copy);
    if (copy == NULL) return NULL;
    copy->next = NULL;
    copy->tx_attr = copy_of(info->tx_attr, sizeof *copy->tx_attr);
    copy->rx_attr = copy_of(info->rx_attr, sizeof *copy->rx_attr);
    copy->ep_attr = copy_of(info->ep_attr, 96);
    copy->domain_attr = copy_of(info->domain_attr, fi_version() >= FI_VERSION(2, 5) ? 224 : 192);
    copy->fabric_attr = copy_of(info->fabric_attr, sizeof *copy->fabric_attr);
    return copy;
}

EXPORT void fi_freeinfo(struct fi_info *info)
{
    if (info == NULL) return;
    free(info->tx_attr);
    free(info->rx_attr);
    free(info->ep_attr);
    free(info->domain_attr);
    free(info->fabric_attr);
    free(info);
}

// Offers whatever it is asked for.
EXPORT int fi_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
                      const struct fi_info *hints, struct fi_info **info)
{
    enum { THREAD_FID = 2, THREAD_ENDPOINT = 5 };
    static int asked;
    if (asked++ == 0) (void)signal(SIGINT, take_signal);
    if (version > fi_version()) return -FI_ENOSYS;
    if (node != NULL || service != NULL || flags != 0) return -FI_ENODATA;
    if (hints != NULL && fi_version() >= FI_VERSION(2, 0)) {
        const int threading = (int)hints->domain_attr->threading;
        if (threading == THREAD_FID || threading == THREAD_ENDPOINT ||
            hints->rx_attr->total_buffered_recv != 0 || hints->tx_attr->comp_order != 0) {
            return -FI_ENODATA;
        }
    }
    *info = fi_dupinfo(hints);
    if (*info == NULL) return -FI_ENOMEM;
    (*info)->fabric_attr->prov_name = "stub";
    (*info)->fabric_attr->api_version = version;
    return 0;
}

#ifndef STUB_LACKS_FABRIC
EXPORT int fi_fabric(struct fi_fabric_attr *attr, struct fid_fabric **fabric, void *context)
{
    (void)attr, (void)fabric, (void)context;
    return -FI_ENODEV;
}
#endif

EXPORT const char *fi_strerror(int errnum)
{
    return strerror(errnum);
}

EXPORT char *fi_tostr(const void *data, enum fi_type datatype)
{
    (void)data, (void)datatype;
    return "stub";
}
