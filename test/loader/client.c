// A program that calls libfabric itself, as one built with the headers of any release would:
//     client NODE MAJOR.MINOR [HINT=VALUE...]
// It prints what fi_getinfo returns. The hint `byte=N` sets that byte of domain_attr.
#include <rdma/fabric.h>

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define AT_NODE(function, node) ((__typeof__(&(function)))dlvsym(RTLD_DEFAULT, #function, node))

static void set_hint(struct fi_info *hints, char *word)
{
    const char *name = strsep(&word, "=");
    const unsigned long number = strtoul(word, NULL, 0);
    if (strcmp(name, "provider") == 0) hints->fabric_attr->prov_name = strdup(word);
    if (strcmp(name, "caps") == 0) hints->caps = number;
    if (strcmp(name, "type") == 0) hints->ep_attr->type = (enum fi_ep_type)number;
    if (strcmp(name, "threading") == 0) hints->domain_attr->threading = (enum fi_threading)number;
    if (strcmp(name, "inject") == 0) hints->tx_attr->inject_size = number;
    if (strcmp(name, "msg_order") == 0) hints->tx_attr->msg_order = number;
    if (strcmp(name, "mode") == 0) hints->mode = number;
    if (strcmp(name, "comp_order") == 0) hints->tx_attr->comp_order = number;
    if (strcmp(name, "buffered") == 0) hints->rx_attr->total_buffered_recv = number;
    if (strcmp(name, "byte") == 0) ((char *)hints->domain_attr)[number] = 1;
}

int main(int argc, char **argv)
{
    if (argc < 3) return 2;
    const char *node = argv[1];
    char *dot = NULL;
    const uint32_t major = (uint32_t)strtoul(argv[2], &dot, 10);
    const uint32_t version = FI_VERSION(major, (uint32_t)strtoul(dot + 1, NULL, 10));

    struct fi_info *hints = AT_NODE(fi_dupinfo, node)(NULL);
    if (hints == NULL) return 1;
    for (int at = 3; at < argc; ++at) set_hint(hints, argv[at]);
    const int threading = (int)hints->domain_attr->threading;
    struct fi_info *list = NULL;
    int code = 0;
    // Twice, to show what is said only once.
    for (int round = 0; round < 2 && code == 0; ++round) {
        AT_NODE(fi_freeinfo, node)(list);
        list = NULL;
        code = AT_NODE(fi_getinfo, node)(version, NULL, NULL, 0, hints, &list);
    }
    if (code != 0) printf("fi_getinfo: %s\n", fi_strerror(-code));
    for (const struct fi_info *info = list; info != NULL; info = info->next) {
        const char *domain = info->domain_attr->name;
        printf("%s %s threading=%d\n", info->fabric_attr->prov_name, domain != NULL ? domain : "-",
               (int)info->domain_attr->threading);
    }
    if (threading != (int)hints->domain_attr->threading) code = 1; // The hints are the caller's.
    AT_NODE(fi_freeinfo, node)(list);
    AT_NODE(fi_freeinfo, node)(hints);
    return code == 0 ? 0 : 1;
}
