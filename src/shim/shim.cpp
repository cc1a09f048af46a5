#include "shim/shim.hpp"

#include "base/mutex.hpp"
#include "shim/explanation.hpp"
#include "shim/process_settings.hpp"
#include "shim/selection.hpp"
#include "shim/translation.hpp"

#include <rdma/fi_errno.h>

namespace ofishim::shim {
namespace {

// Layered providers mark their own queries with these.
constexpr uint64_t private_flags = uint64_t{0xf} << 58;

class Shim {
public:
    explicit Shim(const Binding &binding) : table(binding.calls), binding_(binding) {}

    [[gnu::noinline]] int getinfo(uint32_t version, const char *node, const char *service,
                                  uint64_t flags, const fi_info *hints, fi_info **list) noexcept
    try {
        if (list == nullptr || (flags & private_flags) != 0 || is_inside_libfabric())
            return calls().getinfo(version, node, service, flags, hints, list);
        *list = nullptr;
        warn_of_unknown_variables();
        return serve({&calls(), lowered_version(calls(), version), node, service, flags, hints},
                     *list);
    } catch (...) {
        const Caught failure = caught();
        process_log()(OFISHIM_LOG_ERROR, "fi_getinfo: %s", failure.message);
        return failure.status == OFISHIM_ERR_MEMORY ? -FI_ENOMEM : -FI_EINVAL;
    }

    [[gnu::noinline]] int fabric(fi_fabric_attr *attr, fid_fabric **opened,
                                 void *context) const noexcept
    {
        const int code = calls().fabric(attr, opened, context);
        if (code == 0 && !is_inside_libfabric()) note_provider_in_use(*attr);
        return code;
    }

    [[gnu::noinline]] int fabric2(fi_info *info, fid_fabric **opened, uint64_t flags,
                                  void *context) const noexcept
    {
        if (calls().fabric2 == nullptr) {
            if (info == nullptr || flags != 0) return -FI_EINVAL;
            return fabric(info->fabric_attr, opened, context);
        }
        const int code = calls().fabric2(info, opened, flags, context);
        if (code == 0) note_provider_in_use(*info->fabric_attr);
        return code;
    }

    [[nodiscard]] const ofishim_fi_table &calls() const noexcept { return binding_.calls; }

    ofishim_fi_table table;

private:
    int serve(Query query, fi_info *&list)
    {
        InfoList hints;
        if (query.hints != nullptr) {
            hints = translated_hints(binding_, *query.hints, process_log());
            if (!hints) {
                explain_unknown_hint(calls());
                return -FI_ENODATA;
            }
            query.hints = hints.get();
        }
        int code = 0;
        InfoList found = query.ask(&code);
        if (code != 0) return code;
        if ((query.flags & FI_PROV_ATTR_ONLY) == 0)
            found = selection_.apply(query, std::move(found));
        list = found.release();
        if (list != nullptr) return 0;
        explain_no_data(query, selection_.leaves_nothing(query));
        return -FI_ENODATA;
    }

    const Binding &binding_;
    Selection selection_;
};

Mutex shims_mutex;
// Each is written once, under the mutex, and is never freed, since threads may outlive exit().
std::array<Shim *, max_bindings> shims{};

template <size_t Slot> void install_shim(ofishim_fi_table &table, bool declares_fabric2)
{
    table.getinfo = [](auto... arguments) { return shims[Slot]->getinfo(arguments...); };
    table.fabric = [](auto... arguments) { return shims[Slot]->fabric(arguments...); };
    if (declares_fabric2 || table.fabric2 != nullptr)
        table.fabric2 = [](auto... arguments) { return shims[Slot]->fabric2(arguments...); };
    if (table.open == nullptr) return;
    table.open = [](uint32_t version, auto... rest) {
        const ofishim_fi_table &calls = shims[Slot]->calls();
        return calls.open(lowered_version(calls, version), rest...);
    };
}

} // namespace

const ofishim_fi_table &table_for(const Binding &binding)
{
    if (!process_settings().compat) return binding.calls;
    const Lock lock(shims_mutex);
    Shim *&shim = shims[binding.slot];
    if (shim != nullptr) return shim->table;
    shim = new Shim(binding);
    with_constant_slot(binding.slot, [&]<size_t Slot>() {
        install_shim<Slot>(shim->table, binding.caller->since >= FI_VERSION(2, 0));
    });
    return shim->table;
}

} // namespace ofishim::shim
