/**
 * @file
 * Plain libfabric without linking to it: a table of its exported calls, found at run time.
 *
 * Everything else in libfabric's headers is an inline call through the objects that these return.
 */
#ifndef OFISHIM_LOADER_H
#define OFISHIM_LOADER_H

#include <ofishim/status.h>

#include <rdma/fabric.h>

OFISHIM_BEGIN_DECLS

/** The version of the libfabric headers that the including file is compiled with. */
#define OFISHIM_FI_HEADER_VERSION FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION)

/**
 * libfabric's exported calls, named without `fi_` and documented by its manual. The table lives as
 * long as the process, and only ever grows.
 *
 * Every `fi_info` that these return is at least as large as the caller's headers declare; members
 * that the library is too old to know are zero. Make hints with `allocinfo` or `dupinfo`.
 *
 * `getinfo` gives libfabric's own list in libfabric's own order, narrowed and ordered by
 * `OFISHIM_PROVIDER` and `OFISHIM_INTERFACE` if they are set. It replaces hints that the library is
 * too new for, and lowers an API version that it is too old for. With `OFISHIM_COMPAT=off` it does
 * none of this. Those variables are read once in a process.
 */
typedef struct ofishim_fi_table {
    size_t struct_size;        /**< Bytes of this struct that the running ofishim fills. */
    const char *path;          /**< The library's file; "(static)" in static link mode. */
    uint32_t (*version)(void); /**< `fi_version`. */
    /** `fi_getinfo`. */
    int (*getinfo)(uint32_t version, const char *node, const char *service, uint64_t flags,
                   const struct fi_info *hints, struct fi_info **info);
    void (*freeinfo)(struct fi_info *info);                 /**< `fi_freeinfo`. */
    struct fi_info *(*dupinfo)(const struct fi_info *info); /**< `fi_dupinfo`. */
    struct fi_info *(*allocinfo)(void);                     /**< `fi_allocinfo`. */
    /** `fi_fabric`. */
    int (*fabric)(struct fi_fabric_attr *attr, struct fid_fabric **fabric, void *context);
    const char *(*strerror)(int errnum);                     /**< `fi_strerror`. */
    char *(*tostr)(const void *data, enum fi_type datatype); /**< `fi_tostr`. */
    /** `fi_tostr_r`; null if the library lacks it. */
    char *(*tostr_r)(char *buf, size_t len, const void *data, enum fi_type datatype);
    /** `fi_getparams`; null if the library lacks it. */
    int (*getparams)(struct fi_param **params, int *count);
    /** `fi_freeparams`; null if the library lacks it. */
    void (*freeparams)(struct fi_param *params);
    /** `fi_open`; null if the library lacks it. */
    int (*open)(uint32_t version, const char *name, void *attr, size_t attr_len, uint64_t flags,
                struct fid **fid, void *context);
    /** `fi_fabric2`; null if both the library and the caller's headers are older than 2.0. */
    int (*fabric2)(struct fi_info *info, struct fid_fabric **fabric, uint64_t flags, void *context);
} ofishim_fi_table;

/**
 * Load libfabric and give its calls. The library is never unloaded, and signal handlers that it or
 * its dependencies install while loading or in the first `getinfo` are taken out again.
 *
 * @param header_version ::OFISHIM_FI_HEADER_VERSION.
 * @param library A file, or a folder that holds `libfabric.so.1`; if it fails, no other is tried.
 *        Null means `OFISHIM_LIBRARY`, else the libfabric already in the process, else the
 * system's.
 * @param table Receives the table; null after a failure.
 * @retval OFISHIM_ERR_LIBRARY The message says what is missing.
 * @retval OFISHIM_ERR_SETTING A variable has a bad value.
 */
OFISHIM_API ofishim_status ofishim_load(uint32_t header_version, const char *library,
                                        const ofishim_fi_table **table) OFISHIM_NOEXCEPT;

OFISHIM_END_DECLS
#endif
