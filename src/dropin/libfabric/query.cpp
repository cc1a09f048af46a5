#include "dropin/libfabric/query.hpp"

#include "base/error.hpp"
#include "dropin/libfabric/explanation.hpp"
#include "dropin/libfabric/selection.hpp"
#include "dropin/libfabric/translation.hpp"

#include <rdma/fi_errno.h>

#include <atomic>
#include <dlfcn.h>
#include <new>
#include <string_view>

namespace ofishim::drop_in {
namespace {

// Layered providers mark their own queries with these.
constexpr uint64_t private_flags = uint64_t{0xf} << 58;

// Programs probe with queries that they expect to fail, so later explanations are only information.
constexpr unsigned explanations_as_warnings = 3;

thread_local unsigned depth = 0;

struct Nesting {
    Nesting() noexcept { ++depth; }
    Nesting(const Nesting &) = delete;
    Nesting &operator=(const Nesting &) = delete;
    ~Nesting() { --depth; }
};

// The real library and its plug-ins reach their own exports through ours.
bool is_internal(const RealLibrary &real, const Query &query, const void *caller)
{
    if (depth != 0 || (query.flags & private_flags) != 0) return true;
    Dl_info place{};
    return dladdr(caller, &place) != 0 &&
           (place.dli_fbase == real.base || std::string_view(place.dli_fname).ends_with("-fi.so"));
}

template <class Explain> int no_data(const RealLibrary &real, Explain &&explain)
{
    static std::atomic<unsigned> count{0};
    const auto level = count++ < explanations_as_warnings ? OFISHIM_LOG_WARN : OFISHIM_LOG_INFO;
    if (real.log.wants(level)) {
        real.log(level, "fi_getinfo found nothing in libfabric %u.%u at %s%s",
                 FI_MAJOR(real.version), FI_MINOR(real.version), real.calls().path,
                 explain().c_str());
    }
    return -FI_ENODATA;
}

int serve(const RealLibrary &real, Query query, fi_info **list)
{
    *list = nullptr;
    query.version = lowered_version(real, query.version);
    InfoList hints;
    if (query.hints != nullptr) {
        hints = copy_hints(real, query.layout, query.hints);
        if (sets_unknown_members(*hints, *real.layout, layouts[query.layout])) {
            return no_data(real, [] {
                return std::string(": the hints set a member of domain_attr or ep_attr that is "
                                   "newer than this library");
            });
        }
        translate_hints(real, *hints);
        query.hints = hints.get();
    }
    int code = 0;
    InfoList found = forward(real, query, code);
    if (code != 0) return code;
    if ((query.flags & FI_PROV_ATTR_ONLY) == 0)
        found = select(real, query.version, std::move(found));
    if (!found) return no_data(real, [&] { return explain_no_data(real, query); });
    *list = found.release();
    return 0;
}

} // namespace

InfoList forward(const RealLibrary &real, const Query &query, int &code)
{
    const ofishim_fi_table *calls = real.tables[query.layout];
    fi_info *list = nullptr;
    code =
        calls->getinfo(query.version, query.node, query.service, query.flags, query.hints, &list);
    InfoList found(code == 0 ? list : nullptr, {calls});
    if (code == -FI_ENODATA) code = 0;
    return found;
}

InfoList copy_hints(const RealLibrary &real, size_t layout, const fi_info *hints)
{
    const ofishim_fi_table *calls = real.tables[layout];
    InfoList copy(calls->dupinfo(hints), {calls});
    if (!copy) throw std::bad_alloc();
    return copy;
}

uint32_t lowered_version(const RealLibrary &real, uint32_t wanted) noexcept
{
    if (wanted <= real.version || !real.settings.compat) return wanted;
    static std::atomic<bool> warned{false};
    if (!warned.exchange(true)) {
        real.log(OFISHIM_LOG_WARN,
                 "the program asks for libfabric's API %u.%u, but %s is %u.%u and will serve it as "
                 "that; OFISHIM_COMPAT=off refuses instead",
                 FI_MAJOR(wanted), FI_MINOR(wanted), real.calls().path, FI_MAJOR(real.version),
                 FI_MINOR(real.version));
    }
    return real.version;
}

int getinfo(const Query &query, fi_info **list, const void *caller) noexcept
{
    const RealLibrary *library = real();
    if (library == nullptr) {
        if (list != nullptr) *list = nullptr;
        return -FI_ENOSYS;
    }
    const bool untouched =
        !library->settings.compat || list == nullptr || is_internal(*library, query, caller);
    const Nesting nesting;
    if (untouched) {
        return library->tables[query.layout]->getinfo(query.version, query.node, query.service,
                                                      query.flags, query.hints, list);
    }
    try {
        return serve(*library, query, list);
    } catch (...) {
        const Caught failure = caught();
        library->log(OFISHIM_LOG_ERROR, "fi_getinfo: %s", failure.message);
        return failure.status == OFISHIM_ERR_MEMORY ? -FI_ENOMEM : -FI_EINVAL;
    }
}

} // namespace ofishim::drop_in
