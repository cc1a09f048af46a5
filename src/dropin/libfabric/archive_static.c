// libofishim-fabric-static.a. The libfabric that is linked in defines these functions too, so the
// linker's --wrap sends the program's calls here. The shim adds nothing to the other functions.
#include "dropin/libfabric/archive.h"

int __wrap_fi_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
                      const struct fi_info *hints, struct fi_info **info)
{
    return ofishim_fabric_table()->getinfo(version, node, service, flags, hints, info);
}

int __wrap_fi_fabric(struct fi_fabric_attr *attr, struct fid_fabric **fabric, void *context)
{
    return ofishim_fabric_table()->fabric(attr, fabric, context);
}
