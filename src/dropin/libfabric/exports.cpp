// libfabric's exported symbols, at each of their versions.
#include "dropin/libfabric/query.hpp"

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

// Calls a member of the real library's table, or gives `otherwise` if there is none to call.
template <class Result, class Table, class Function, class... Arguments>
Result call(Result otherwise, Function Table::*member, Arguments... arguments) noexcept
{
    const RealLibrary *library = real();
    if (library == nullptr) return otherwise;
    Function function = nullptr;
    if constexpr (std::is_same_v<Table, ProviderCalls>) {
        function = library->provider_calls.*member;
    } else {
        function = library->calls().*member;
    }
    if (function == nullptr) return otherwise;
    if constexpr (std::is_void_v<decltype(function(arguments...))>) {
        function(arguments...);
        return otherwise;
    } else {
        return function(arguments...);
    }
}

const ofishim_fi_table *table(size_t layout) noexcept
{
    const RealLibrary *library = real();
    return library != nullptr ? library->tables[layout] : nullptr;
}

int open_fabric(size_t layout, fi_fabric_attr *attr, fid_fabric **fabric, void *context) noexcept
{
    const ofishim_fi_table *calls = table(layout);
    return calls != nullptr ? calls->fabric(attr, fabric, context) : -FI_ENOSYS;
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
        return getinfo({layout, version, node, service, flags, hints}, list,                       \
                       __builtin_return_address(0));                                               \
    }                                                                                              \
    EXPORT(dupinfo_##layout, "fi_dupinfo" at node_name, fi_info *, const fi_info *info)            \
    {                                                                                              \
        const ofishim_fi_table *calls = table(layout);                                             \
        return calls != nullptr ? calls->dupinfo(info) : nullptr;                                  \
    }                                                                                              \
    EXPORT(freeinfo_##layout, "fi_freeinfo" at node_name, void, fi_info *list)                     \
    {                                                                                              \
        if (const ofishim_fi_table *calls = table(layout)) calls->freeinfo(list);                  \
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
    return open_fabric(0, attr, fabric, context);
}

EXPORT(fabric_1, "fi_fabric@@FABRIC_1.1", int, fi_fabric_attr *attr, fid_fabric **fabric,
       void *context)
{
    return open_fabric(1, attr, fabric, context);
}

EXPORT(forward_fabric2, "fi_fabric2@@FABRIC_1.8", int, fi_info *info, fid_fabric **fabric,
       uint64_t flags, void *context)
{
    const RealLibrary *library = real();
    if (library == nullptr || library->calls().fabric2 != nullptr || !library->settings.compat) {
        return call(-FI_ENOSYS, &ofishim_fi_table::fabric2, info, fabric, flags, context);
    }
    if (info == nullptr || flags != 0) return -FI_EINVAL;
    return open_fabric(1, info->fabric_attr, fabric, context);
}

EXPORT(forward_open, "fi_open@@FABRIC_1.5", int, uint32_t version, const char *name, void *attr,
       size_t length, uint64_t flags, fid **object, void *context)
{
    if (const RealLibrary *library = real()) version = lowered_version(*library, version);
    return call(-FI_ENOSYS, &ofishim_fi_table::open, version, name, attr, length, flags, object,
                context);
}

EXPORT(forward_version, "fi_version@@FABRIC_1.0", uint32_t)
{
    return call(0U, &ofishim_fi_table::version);
}

EXPORT(forward_strerror, "fi_strerror@@FABRIC_1.0", const char *, int number)
{
    return call(status_text(OFISHIM_ERR_LIBRARY), &ofishim_fi_table::strerror, number);
}

EXPORT(forward_tostr, "fi_tostr@@FABRIC_1.0", char *, const void *data, fi_type type)
{
    static char nothing = '\0';
    return call(&nothing, &ofishim_fi_table::tostr, data, type);
}

EXPORT(forward_tostr_r, "fi_tostr_r@@FABRIC_1.4", char *, char *text, size_t length,
       const void *data, fi_type type)
{
    return call<char *>(nullptr, &ofishim_fi_table::tostr_r, text, length, data, type);
}

EXPORT(forward_getparams, "fi_getparams@@FABRIC_1.0", int, fi_param **params, int *count)
{
    return call(-FI_ENOSYS, &ofishim_fi_table::getparams, params, count);
}

EXPORT(forward_freeparams, "fi_freeparams@@FABRIC_1.0", void, fi_param *params)
{
    call(0, &ofishim_fi_table::freeparams, params);
}

EXPORT(forward_log_enabled, "fi_log_enabled@@FABRIC_1.0", int, const void *provider, int level,
       int subsystem)
{
    return call(0, &ProviderCalls::log_enabled, provider, level, subsystem);
}

EXPORT(forward_log_ready, "fi_log_ready@@FABRIC_1.6", int, const void *provider, int level,
       int subsystem, uint64_t *showtime)
{
    return call(0, &ProviderCalls::log_ready, provider, level, subsystem, showtime);
}

EXPORT(forward_log, "fi_log@@FABRIC_1.0", void, const void *provider, int level, int subsystem,
       const char *function, int line, const char *pattern, ...)
{
    Text text;
    va_list arguments;
    va_start(arguments, pattern);
    (void)std::vsnprintf(text.data(), text.size(), pattern, arguments);
    va_end(arguments);
    call(0, &ProviderCalls::log, provider, level, subsystem, function, line, "%s", text.data());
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
    return call(-FI_ENOSYS, &ProviderCalls::param_define, provider, name, type, "%s", text.data());
}

EXPORT(forward_param_get, "fi_param_get@@FABRIC_1.0", int, void *provider, const char *name,
       void *value)
{
    return call(-FI_ENOSYS, &ProviderCalls::param_get, provider, name, value);
}
