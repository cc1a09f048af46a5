#include "network.h"
#include "suite.h"

#include <ofishim/loader.h>

#include <string.h>

void preload_libfabric(void)
{
    if (has_rdma_device()) return;
    const ofishim_fi_table *fi = NULL;
    if (ofishim_load(OFISHIM_FI_HEADER_VERSION, NULL, &fi) != OFISHIM_OK) return; // Ranks will say.
    // Asking for no provider starts them all, without showing any this process's interfaces.
    struct fi_info *hints = fi->allocinfo();
    struct fi_info *none = NULL;
    hints->fabric_attr->prov_name = strdup("none");
    if (fi->getinfo(FI_VERSION(1, 9), NULL, NULL, 0, hints, &none) == 0) fi->freeinfo(none);
    fi->freeinfo(hints);
}
