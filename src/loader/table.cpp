#include "loader/table.hpp"

#include "base/error.hpp"
#include "base/mutex.hpp"
#include "loader/layout.hpp"
#include "loader/signal_guard.hpp"

#include <rdma/fi_errno.h>

#include <algorithm>
#include <optional>
#include <utility>

namespace ofishim {
namespace {

thread_local unsigned calls_in_progress = 0;

template <class Function, class... Arguments> int enter(Function function, Arguments... arguments)
{
    ++calls_in_progress;
    const int code = function(arguments...);
    --calls_in_progress;
    return code;
}

struct BoundCalls : Binding {
    decltype(ofishim_fi_table::getinfo) real_getinfo;
    decltype(ofishim_fi_table::dupinfo) real_dupinfo;
    decltype(ofishim_fi_table::fabric) real_fabric;

    // Headers can be ahead of their layout: those between releases, and any after our last. So can
    // a library that is linked in, which shows no symbol versions; its members must not be zeroed.
    [[nodiscard]] bool widens() const
    {
        return caller > library || caller == &layouts.back() ||
               (caller == library && source->handle != nullptr);
    }

    [[gnu::noinline]] int getinfo(uint32_t version, const char *node, const char *service,
                                  uint64_t flags, const fi_info *hints, fi_info **list) const
    {
        std::optional<SignalGuard> guard;
        if (!source->asked) guard.emplace();
        const int code = enter(real_getinfo, version, node, service, flags, hints, list);
        source->asked = true;
        if (code != 0 || !widens()) return code;
        for (fi_info *info = *list; info != nullptr; info = info->next) {
            if (widen(*info, *library, *caller, nullptr)) continue;
            calls.freeinfo(std::exchange(*list, nullptr));
            return -FI_ENOMEM;
        }
        return 0;
    }

    [[gnu::noinline]] fi_info *dupinfo(const fi_info *model) const
    {
        fi_info *copy = real_dupinfo(model);
        if (copy == nullptr || !widens() || widen(*copy, *library, *caller, model)) return copy;
        calls.freeinfo(copy);
        return nullptr;
    }
};

std::array<BoundCalls, max_bindings> bindings{}; // A slot is written once, under the mutex.
Mutex bindings_mutex;
size_t binding_count GUARDED_BY(bindings_mutex) = 0;

template <size_t Slot> void install_functions(ofishim_fi_table &table)
{
    table.getinfo = [](auto... arguments) { return bindings[Slot].getinfo(arguments...); };
    table.fabric = [](auto... arguments) {
        return enter(bindings[Slot].real_fabric, arguments...);
    };
    table.dupinfo = [](const fi_info *model) { return bindings[Slot].dupinfo(model); };
    table.allocinfo = [] { return bindings[Slot].dupinfo(nullptr); };
}

const AbiLayout &newest_layout(const Source &source, uint32_t version) noexcept
{
    const AbiLayout *newest = &layout_of(version);
    for (const AbiLayout &layout : layouts) {
        if (&layout > newest && source.find("fi_getinfo", layout.node) != nullptr) newest = &layout;
    }
    return *newest;
}

template <class Function>
void require(Function &function, const Source &source, const char *name, const char *node)
{
    if (look_up(function, source, name, node)) return;
    fail(OFISHIM_ERR_LIBRARY, "%s lacks the symbol %s, so it is not a complete libfabric",
         source.path.c_str(), name);
}

BoundCalls bind(const Source &source, const AbiLayout &caller)
{
    BoundCalls binding{};
    ofishim_fi_table &table = binding.calls;
    table.struct_size = sizeof table;
    table.path = source.path.c_str();
    require(table.version, source, "fi_version", "FABRIC_1.0");
    const uint32_t version = table.version();
    if (version < FI_VERSION(1, 9)) {
        fail(OFISHIM_ERR_LIBRARY, "%s is libfabric %u.%u, which is too old; use 1.15 or later",
             table.path, FI_MAJOR(version), FI_MINOR(version));
    }
    binding.source = &source;
    binding.caller = &caller;
    binding.library = &newest_layout(source, version);

    const char *node = std::min(binding.caller, binding.library)->node;
    require(binding.real_getinfo, source, "fi_getinfo", node);
    require(binding.real_dupinfo, source, "fi_dupinfo", node);
    require(table.freeinfo, source, "fi_freeinfo", node);
    require(binding.real_fabric, source, "fi_fabric", std::min(&caller, &layouts[1])->node);
    require(table.strerror, source, "fi_strerror", "FABRIC_1.0");
    require(table.tostr, source, "fi_tostr", "FABRIC_1.0");
    look_up(table.tostr_r, source, "fi_tostr_r", "FABRIC_1.4");
    look_up(table.getparams, source, "fi_getparams", "FABRIC_1.0");
    look_up(table.freeparams, source, "fi_freeparams", "FABRIC_1.0");
    look_up(table.open, source, "fi_open", "FABRIC_1.5");
    look_up(table.fabric2, source, "fi_fabric2", "FABRIC_1.8");
    return binding;
}

} // namespace

bool is_inside_libfabric() noexcept
{
    return calls_in_progress != 0;
}

const Binding &binding_for(const Source &source, uint32_t header_version)
{
    const AbiLayout &caller = layout_of(header_version);
    const Lock lock(bindings_mutex);
    for (const Binding &binding : bindings) {
        if (binding.source == &source && binding.caller == &caller) return binding;
    }
    if (binding_count == max_bindings) {
        fail(OFISHIM_ERR_LIBRARY, "a process can use at most %zu pairs of libfabric and headers",
             max_bindings);
    }
    Binding &binding = bindings[binding_count] = bind(source, caller);
    binding.slot = binding_count++;
    with_constant_slot(binding.slot,
                       [&]<size_t Slot>() { install_functions<Slot>(binding.calls); });
    return binding;
}

const Binding &load_binding(uint32_t header_version, const std::string &location)
{
    if (header_version < FI_VERSION(1, 0)) {
        fail(OFISHIM_ERR_ARGUMENT, "%u is no libfabric version; pass OFISHIM_FI_HEADER_VERSION",
             header_version);
    }
    return binding_for(open_source(location), header_version);
}

} // namespace ofishim
