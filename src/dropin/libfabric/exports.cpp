// libfabric's exported symbols, at each of their versions.
#include "dropin/libfabric/real.hpp"

#include <rdma/fi_errno.h>

#include <array>
#include <cstdarg>
#include <cstdio>
#include <string_view>

using namespace ofishim;
using namespace ofishim::drop_in;

// Declares the function `own`, to be exported as `versioned` alone.
#define EXPORT(own, versioned, result, ...)                                                        \
    __asm__(".symver " #own "," versioned);                                                        \
    extern "C" OFISHIM_API result own(__VA_ARGS__) noexcept

namespace {

// Calls `function`, or gives `otherwise` if the library has none.
template <class Result, class Function, class... Arguments>
Result call(Result otherwise, Function *function, Arguments... arguments) noexcept
{
    return function != nullptr ? function(arguments...) : otherwise;
}

const ofishim_fi_table &calls() noexcept
{
    return calls_for(layouts.size() - 1);
}

// A variadic call cannot be forwarded, so its text is. libfabric's own limit on a log line is 1024.
using Text = std::array<char, 4096>;

} // namespace

// The name that the loader looks for as `drop_in_marker`.
extern "C" OFISHIM_API const int ofishim_libfabric_drop_in = 1;

// `at` is "@@" for the version that a program linked against this library gets, else "@".
#define EXPORT_INFO_CALLS(layout, at, node_name)                                                   \
    static_assert(std::string_view(layouts[layout].node) == (node_name));                          \
    EXPORT(getinfo_##layout, "fi_getinfo" at node_name, int, uint32_t version, const char *node,   \
           const char *service, uint64_t flags, const fi_info *hints, fi_info **list)              \
    {                                                                                              \
        return calls_for(layout, __builtin_return_address(0))                                      \
            .getinfo(version, node, service, flags, hints, list);                                  \
    }                                                                                              \
    EXPORT(dupinfo_##layout, "fi_dupinfo" at node_name, fi_info *, const fi_info *info)            \
    {                                                                                              \
        return calls_for(layout).dupinfo(info);                                                    \
    }                                                                                              \
    EXPORT(freeinfo_##layout, "fi_freeinfo" at node_name, void, fi_info *list)                     \
    {                                                                                              \
        calls_for(layout).freeinfo(list);                                                          \
    }

// The default is that of the headers that we are built with, as in the libfabric beside them.
#define HEADERS_SINCE(major, minor) (OFISHIM_FI_HEADER_VERSION >= FI_VERSION(major, minor))
EXPORT_INFO_CALLS(0, "@", "FABRIC_1.0")
EXPORT_INFO_CALLS(1, "@", "FABRIC_1.1")
EXPORT_INFO_CALLS(2, "@", "FABRIC_1.2")
#if HEADERS_SINCE(1, 20)
EXPORT_INFO_CALLS(3, "@", "FABRIC_1.3")
#else
EXPORT_INFO_CALLS(3, "@@", "FABRIC_1.3")
#endif
#if HEADERS_SINCE(1, 20) && !HEADERS_SINCE(2, 0)
EXPORT_INFO_CALLS(4, "@@", "FABRIC_1.7")
#else
EXPORT_INFO_CALLS(4, "@", "FABRIC_1.7")
#endif
#if HEADERS_SINCE(2, 0) && !HEADERS_SINCE(2, 5)
EXPORT_INFO_CALLS(5, "@@", "FABRIC_1.8")
#else
EXPORT_INFO_CALLS(5, "@", "FABRIC_1.8")
#endif
#if HEADERS_SINCE(2, 5) && !HEADERS_SINCE(2, 7)
EXPORT_INFO_CALLS(6, "@@", "FABRIC_1.9")
#else
EXPORT_INFO_CALLS(6, "@", "FABRIC_1.9")
#endif
#if HEADERS_SINCE(2, 7)
EXPORT_INFO_CALLS(7, "@@", "FABRIC_1.10")
#else
EXPORT_INFO_CALLS(7, "@", "FABRIC_1.10")
#endif

EXPORT(fabric_0, "fi_fabric@FABRIC_1.0", int, fi_fabric_attr *attr, fid_fabric **fabric,
       void *context)
{
    return calls_for(0, __builtin_return_address(0)).fabric(attr, fabric, context);
}

EXPORT(fabric_1, "fi_fabric@@FABRIC_1.1", int, fi_fabric_attr *attr, fid_fabric **fabric,
       void *context)
{
    return calls_for(1, __builtin_return_address(0)).fabric(attr, fabric, context);
}

EXPORT(forward_fabric2, "fi_fabric2@@FABRIC_1.8", int, fi_info *info, fid_fabric **fabric,
       uint64_t flags, void *context)
{
    return call(-FI_ENOSYS, calls().fabric2, info, fabric, flags, context);
}

EXPORT(forward_open, "fi_open@@FABRIC_1.5", int, uint32_t version, const char *name, void *attr,
       size_t length, uint64_t flags, fid **object, void *context)
{
    return call(-FI_ENOSYS, calls().open, version, name, attr, length, flags, object, context);
}

EXPORT(forward_version, "fi_version@@FABRIC_1.0", uint32_t)
{
    return calls().version();
}

EXPORT(forward_strerror, "fi_strerror@@FABRIC_1.0", const char *, int number)
{
    return calls().strerror(number);
}

EXPORT(forward_tostr, "fi_tostr@@FABRIC_1.0", char *, const void *data, fi_type type)
{
    return calls().tostr(data, type);
}

EXPORT(forward_tostr_r, "fi_tostr_r@@FABRIC_1.4", char *, char *text, size_t length,
       const void *data, fi_type type)
{
    return call<char *>(nullptr, calls().tostr_r, text, length, data, type);
}

EXPORT(forward_getparams, "fi_getparams@@FABRIC_1.0", int, fi_param **params, int *count)
{
    return call(-FI_ENOSYS, calls().getparams, params, count);
}

EXPORT(forward_freeparams, "fi_freeparams@@FABRIC_1.0", void, fi_param *params)
{
    if (calls().freeparams != nullptr) calls().freeparams(params);
}

EXPORT(forward_log_enabled, "fi_log_enabled@@FABRIC_1.0", int, const void *provider, int level,
       int subsystem)
{
    return call(0, provider_calls().log_enabled, provider, level, subsystem);
}

EXPORT(forward_log_ready, "fi_log_ready@@FABRIC_1.6", int, const void *provider, int level,
       int subsystem, uint64_t *showtime)
{
    return call(0, provider_calls().log_ready, provider, level, subsystem, showtime);
}

EXPORT(forward_log, "fi_log@@FABRIC_1.0", void, const void *provider, int level, int subsystem,
       const char *function, int line, const char *pattern, ...)
{
    Text text;
    va_list arguments;
    va_start(arguments, pattern);
    (void)std::vsnprintf(text.data(), text.size(), pattern, arguments);
    va_end(arguments);
    if (const auto log = provider_calls().log)
        log(provider, level, subsystem, function, line, "%s", text.data());
}

EXPORT(forward_param_define, "fi_param_define@@FABRIC_1.0", int, const void *provider,
       const char *name, int type, const char *pattern, ...)
{
    if (pattern == nullptr || *pattern == '\0') return -FI_EINVAL;
    Text text;
    va_list arguments;
    va_start(arguments, pattern);
    (void)std::vsnprintf(text.data(), text.size(), pattern, arguments);
    va_end(arguments);
    return call(-FI_ENOSYS, provider_calls().param_define, provider, name, type, "%s", text.data());
}

EXPORT(forward_param_get, "fi_param_get@@FABRIC_1.0", int, void *provider, const char *name,
       void *value)
{
    return call(-FI_ENOSYS, provider_calls().param_get, provider, name, value);
}
