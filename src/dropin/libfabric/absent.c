#include "dropin/libfabric/absent.h"

#include <rdma/fi_errno.h>

#include <stdlib.h>

// More than any release's headers declare for an fi_info or one of its attributes.
enum { STRUCT_BYTES = 512 };

static uint32_t no_version(void)
{
    return 0;
}

static int no_providers(uint32_t version, const char *node, const char *service, uint64_t flags,
                        const struct fi_info *hints, struct fi_info **list)
{
    (void)version, (void)node, (void)service, (void)flags, (void)hints;
    if (list != NULL) *list = NULL;
    return -FI_ENOSYS;
}

static void free_hints(struct fi_info *hints)
{
    if (hints == NULL) return;
    if (hints->domain_attr != NULL) free(hints->domain_attr->name);
    if (hints->fabric_attr != NULL) {
        free(hints->fabric_attr->name);
        free(hints->fabric_attr->prov_name);
    }
    void *const parts[] = {hints->src_addr, hints->dest_addr,   hints->tx_attr,     hints->rx_attr,
                           hints->ep_attr,  hints->domain_attr, hints->fabric_attr, hints};
    for (size_t at = 0; at < sizeof parts / sizeof *parts; ++at) free(parts[at]);
}

static struct fi_info *empty_hints(void)
{
    struct fi_info *hints = calloc(1, STRUCT_BYTES);
    if (hints == NULL) return NULL;
    hints->tx_attr = calloc(1, STRUCT_BYTES);
    hints->rx_attr = calloc(1, STRUCT_BYTES);
    hints->ep_attr = calloc(1, STRUCT_BYTES);
    hints->domain_attr = calloc(1, STRUCT_BYTES);
    hints->fabric_attr = calloc(1, STRUCT_BYTES);
    if (hints->tx_attr != NULL && hints->rx_attr != NULL && hints->ep_attr != NULL &&
        hints->domain_attr != NULL && hints->fabric_attr != NULL)
        return hints;
    free_hints(hints);
    return NULL;
}

static struct fi_info *no_copy(const struct fi_info *model)
{
    return model == NULL ? empty_hints() : NULL;
}

static int no_fabric(struct fi_fabric_attr *attr, struct fid_fabric **fabric, void *context)
{
    (void)attr, (void)fabric, (void)context;
    return -FI_ENOSYS;
}

static const char *one_error(int number)
{
    (void)number;
    return "libfabric could not be loaded";
}

static char *no_text(const void *data, enum fi_type type)
{
    static char nothing;
    (void)data, (void)type;
    return &nothing;
}

const ofishim_fi_table ofishim_absent_libfabric = {
    .struct_size = sizeof(ofishim_fi_table),
    .path = "",
    .version = no_version,
    .getinfo = no_providers,
    .freeinfo = free_hints,
    .dupinfo = no_copy,
    .allocinfo = empty_hints,
    .fabric = no_fabric,
    .strerror = one_error,
    .tostr = no_text,
};
