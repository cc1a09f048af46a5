// libofishim-fabric.a: libfabric's functions, for a program that is not linked to libfabric.
// They are hidden, so that the real library, once it is loaded, calls its own.
#include "dropin/libfabric/archive.h"

#include <rdma/fi_errno.h>

uint32_t fi_version(void)
{
    return ofishim_fabric_table()->version();
}

int fi_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
               const struct fi_info *hints, struct fi_info **info)
{
    return ofishim_fabric_table()->getinfo(version, node, service, flags, hints, info);
}

void fi_freeinfo(struct fi_info *info)
{
    ofishim_fabric_table()->freeinfo(info);
}

struct fi_info *fi_dupinfo(const struct fi_info *info)
{
    return ofishim_fabric_table()->dupinfo(info);
}

int fi_fabric(struct fi_fabric_attr *attr, struct fid_fabric **fabric, void *context)
{
    return ofishim_fabric_table()->fabric(attr, fabric, context);
}

const char *fi_strerror(int errnum)
{
    return ofishim_fabric_table()->strerror(errnum);
}

char *fi_tostr(const void *data, enum fi_type datatype)
{
    return ofishim_fabric_table()->tostr(data, datatype);
}

// An old library may lack the rest.

int fi_fabric2(struct fi_info *info, struct fid_fabric **fabric, uint64_t flags, void *context)
{
    const ofishim_fi_table *fi = ofishim_fabric_table();
    return fi->fabric2 != NULL ? fi->fabric2(info, fabric, flags, context) : -FI_ENOSYS;
}

char *fi_tostr_r(char *buf, size_t len, const void *data, enum fi_type datatype)
{
    const ofishim_fi_table *fi = ofishim_fabric_table();
    return fi->tostr_r != NULL ? fi->tostr_r(buf, len, data, datatype) : NULL;
}

int fi_getparams(struct fi_param **params, int *count)
{
    const ofishim_fi_table *fi = ofishim_fabric_table();
    return fi->getparams != NULL ? fi->getparams(params, count) : -FI_ENOSYS;
}

void fi_freeparams(struct fi_param *params)
{
    const ofishim_fi_table *fi = ofishim_fabric_table();
    if (fi->freeparams != NULL) fi->freeparams(params);
}

int fi_open(uint32_t version, const char *name, void *attr, size_t attr_len, uint64_t flags,
            struct fid **fid, void *context)
{
    const ofishim_fi_table *fi = ofishim_fabric_table();
    return fi->open != NULL ? fi->open(version, name, attr, attr_len, flags, fid, context)
                            : -FI_ENOSYS;
}
