#include "network.h"
#include "suite.h"

#include <ofishim/loader.h>

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

void preload_libfabric(void)
{
    if (has_rdma_device()) return;
    const ofishim_fi_table *fi = NULL;
    if (ofishim_load(OFISHIM_FI_HEADER_VERSION, NULL, &fi) != OFISHIM_OK) return; // Ranks will say.
    // Asking for no provider starts them all, without showing any this process's interfaces.
    struct fi_info *hints = fi->allocinfo();
    struct fi_info *none = NULL;
    hints->fabric_attr->prov_name = strdup("none");
    // The shim would explain why nothing was found.
    const int errors = dup(STDERR_FILENO);
    const int nowhere = open("/dev/null", O_WRONLY);
    dup2(nowhere, STDERR_FILENO);
    if (fi->getinfo(FI_VERSION(1, 9), NULL, NULL, 0, hints, &none) == 0) fi->freeinfo(none);
    dup2(errors, STDERR_FILENO);
    close(errors);
    close(nowhere);
    fi->freeinfo(hints);
}
