// An ordinary libfabric program, for each way to the shim. It lists the reliable-datagram offers,
// and opens the fabric of the first whose provider is PROVIDER:
//     offers [PROVIDER]
#include <rdma/fabric.h>

#include <stdio.h>
#include <string.h>

#ifdef BY_TABLE
#include <ofishim/loader.h>
static const ofishim_fi_table *fi;
#define fi_getinfo fi->getinfo
#define fi_allocinfo fi->allocinfo
#define fi_freeinfo fi->freeinfo
#define fi_fabric fi->fabric
#define fi_strerror fi->strerror
#endif

int main(int argc, char **argv)
{
#ifdef BY_TABLE
    if (ofishim_load(OFISHIM_FI_HEADER_VERSION, NULL, &fi) != OFISHIM_OK) {
        puts(ofishim_last_error());
        return 1;
    }
#endif
    struct fi_info *hints = fi_allocinfo(), *list = NULL;
    hints->ep_attr->type = FI_EP_RDM;
    hints->mode = FI_CONTEXT;
    hints->domain_attr->mr_mode = FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
    int code = fi_getinfo(FI_VERSION(1, 15), NULL, NULL, 0, hints, &list);
    struct fid_fabric *fabric = NULL;
    for (const struct fi_info *info = list; info != NULL && code == 0; info = info->next) {
        printf("offer %s %s\n", info->fabric_attr->prov_name, info->domain_attr->name);
        if (argc > 1 && fabric == NULL && strcmp(info->fabric_attr->prov_name, argv[1]) == 0)
            code = fi_fabric(info->fabric_attr, &fabric, NULL);
    }
    if (fabric != NULL) code = fi_close(&fabric->fid);
    if (code != 0) printf("failed: %s\n", fi_strerror(-code));
    fi_freeinfo(list);
    fi_freeinfo(hints);
    return code != 0;
}
