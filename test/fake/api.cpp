// libfabric's exported functions. This file sorts first in its unit, and so sees their headers
// first.
#pragma GCC visibility push(default)
#include "fake/fake.h"

#include <rdma/fabric.h>
#include <rdma/fi_errno.h>

// libfabric declares these in headers that not every release installs.
extern "C" {
int fi_log_enabled(const void *provider, int level, int subsystem);
int fi_log_ready(const void *provider, int level, int subsystem, uint64_t *showtime);
void fi_log(const void *provider, int level, int subsystem, const char *function, int line,
            const char *pattern, ...);
int fi_param_define(const void *provider, const char *name, int type, const char *help, ...);
int fi_param_get(void *provider, const char *name, void *value);
}
#pragma GCC visibility pop

#include "fake/domain.hpp"
#include "fake/info.hpp"

#include <cstdio>
#include <utility>

using namespace fake;

long fake_fabric_count(const char *name)
{
    const Lock lock(state_lock());
    const std::string_view wanted = name;
    if (wanted == "failures") return counters().failures;
    if (wanted == "objects") return counters().objects;
    if (wanted == "addresses") return counters().addresses;
    if (wanted == "sends") return counters().sends;
    if (wanted == "writes") return counters().writes;
    if (wanted == "reads") return counters().reads;
    if (wanted == "atomics") return counters().atomics;
    if (wanted == "domains") return counters().domains;
    if (wanted == "registrations") return counters().registrations;
    if (wanted == "dmabufs") return counters().dmabufs;
    if (wanted == "device_addresses") return counters().device_addresses;
    if (wanted == "error_events") return counters().error_events;
    if (wanted == "waitable_queues") return counters().waitable_queues;
    if (wanted == "sized_queues") return counters().sized_queues;
    broken("there is no counter '%s'", name);
}

const char *fake_fabric_variable(const char *name)
{
    const Lock lock(state_lock());
    return noted_variables()[name].c_str();
}

namespace {

template <class Body> int opening_call(std::string_view provider, std::string_view call, Body body)
{
    try {
        const Lock lock(state_lock());
        read_faults();
    } catch (const std::bad_alloc &) {
        return -FI_ENOMEM;
    }
    return fallible(provider, call, body);
}

} // namespace

uint32_t fi_version()
{
    return library_version();
}

int fi_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
               const fi_info *hints, fi_info **info)
{
    *info = nullptr;
    require(node == nullptr && service == nullptr, "the fake does not model node and service");
    if (version > library_version()) return -FI_ENOSYS;
    return opening_call("", "fi_getinfo", [&] {
        static bool started = false;
        if (!std::exchange(started, true)) note_variables();
        *info = find_offers(version, flags, hints).release();
        return *info != nullptr ? 0 : -FI_ENODATA;
    });
}

void fi_freeinfo(fi_info *info)
{
    InfoDeleter()(info);
}

fi_info *fi_dupinfo(const fi_info *info)
{
    fi_info *copy = nullptr;
    (void)opening_call("", "fi_dupinfo", [&] {
        copy = copy_info(info).release();
        return 0;
    });
    return copy;
}

int fi_fabric(fi_fabric_attr *attr, fid_fabric **fabric, void *context)
{
    if (attr->name == nullptr || attr->prov_name == nullptr)
        broken("fi_fabric needs the attributes that fi_getinfo gave");
    return opening_call(attr->prov_name, "fi_fabric", [&] {
        for (const Profile &profile : chosen_profiles()) {
            if (profile.provider != attr->prov_name || profile.fabric != attr->name) continue;
            *fabric = new Fabric(profile, attr->api_version, context);
            return 0;
        }
        return -FI_ENODEV;
    });
}

const char *fi_strerror(int errnum)
{
    if (errnum == FI_ETRUNC) return "Truncation error";
    if (errnum == FI_ETOOSMALL) return "Provided buffer is too small";
    return errnum < FI_ERRNO_OFFSET ? std::strerror(errnum) : "Unspecified error";
}

char *fi_tostr_r(char *buf, size_t len, const void * /*data*/, fi_type datatype)
{
    (void)std::snprintf(buf, len, "(a value of type %d)", static_cast<int>(datatype));
    return buf;
}

char *fi_tostr(const void *data, fi_type datatype)
{
    static thread_local std::array<char, 32> text;
    return fi_tostr_r(text.data(), text.size(), data, datatype);
}

// The fake has no log, parameters or services.

int fi_open(uint32_t, const char *, void *, size_t, uint64_t, fid **, void *)
{
    return -FI_ENOSYS;
}

int fi_getparams(fi_param **params, int *count)
{
    *params = nullptr;
    *count = 0;
    return 0;
}

void fi_freeparams(fi_param *) {}

int fi_param_define(const void *, const char *, int, const char *, ...)
{
    return 0;
}

int fi_param_get(void *, const char *, void *)
{
    return -FI_ENODATA;
}

int fi_log_enabled(const void *, int, int)
{
    return 0;
}

int fi_log_ready(const void *, int, int, uint64_t *)
{
    return 0;
}

void fi_log(const void *, int, int, const char *, int, const char *, ...) {}
