// An external provider, "sample". As layered providers do, it calls back into libfabric: it offers
// the first thing that tcp does, under its own name.
#include <rdma/fabric.h>
#include <rdma/fi_errno.h>

#include <stdlib.h>
#include <string.h>

// Not every installation has the headers for providers.
struct provider {
    uint32_t version;
    uint32_t fi_version;
    struct fi_context context;
    const char *name;
    __typeof__(&fi_getinfo) getinfo;
    __typeof__(&fi_fabric) fabric;
    void (*cleanup)(void);
};
void fi_log(const struct provider *provider, int level, int subsystem, const char *function,
            int line, const char *pattern, ...);
int fi_param_define(const struct provider *provider, const char *name, int type, const char *help,
                    ...);
int fi_param_get(struct provider *provider, const char *name, void *value);

static int sample_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
                          const struct fi_info *hints, struct fi_info **info)
{
    static _Thread_local int nested;
    (void)hints;
    if (nested) return -FI_ENODATA;
    struct fi_info *core = fi_allocinfo();
    if (core == NULL) return -FI_ENOMEM;
    core->fabric_attr->prov_name = strdup("tcp");
    struct fi_info *list = NULL;
    nested = 1;
    const int code = fi_getinfo(version, node, service, flags, core, &list);
    nested = 0;
    fi_freeinfo(core);
    if (code != 0) return code;
    *info = fi_dupinfo(list);
    fi_freeinfo(list);
    if (*info == NULL) return -FI_ENOMEM;
    free((*info)->fabric_attr->prov_name);
    (*info)->fabric_attr->prov_name = NULL;
    return 0;
}

static int sample_fabric(struct fi_fabric_attr *attr, struct fid_fabric **fabric, void *context)
{
    (void)attr, (void)fabric, (void)context;
    return -FI_ENOSYS;
}

__attribute__((visibility("default"))) struct provider *fi_prov_ini(void)
{
    static struct provider sample = {.version = FI_VERSION(1, 0),
                                     .fi_version = FI_VERSION(1, 15),
                                     .name = "sample",
                                     .getinfo = sample_getinfo,
                                     .fabric = sample_fabric};
    const char *word = "unset";
    fi_param_define(&sample, "word", FI_PARAM_STRING, "a word (default: %s)", word);
    fi_param_get(&sample, "word", (void *)&word);
    fi_log(&sample, 0, 0, __func__, __LINE__, "the word is %s, %d%% sure\n", word, 100);
    return &sample;
}
