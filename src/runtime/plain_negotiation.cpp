#include "runtime/plain_negotiation.hpp"

#include "negotiation/survey_hints.hpp"
#include "runtime/bootstrap.hpp"
#include "shim/selection.hpp"
#include "shim/shim.hpp"
#include "shim/translation.hpp"

#include <cstring>

namespace ofishim {
namespace {

// The caller's enums are copied as bytes, since read_settings() has yet to check their range.
template <class Enum> void copy_unchecked(Enum &to, const Enum &from) noexcept
{
    std::memcpy(&to, &from, sizeof to);
}

Settings plain_settings(const ofishim_negotiation_options &options)
{
    ofishim_options common{};
    common.group = options.group;
    common.library = options.library;
    common.provider = options.provider;
    common.interface = options.interface;
    common.timeout_ms = options.timeout_ms;
    copy_unchecked(common.rma, options.rma);
    copy_unchecked(common.tagged, options.tagged);
    copy_unchecked(common.atomics, options.atomics);
    copy_unchecked(common.log_level, options.log_level);
    copy_unchecked(common.open_membership, options.open_membership);
    Settings settings = read_settings(common);
    // With nothing emulated, whatever is required must be native.
    for (ofishim_need *need : {&settings.rma, &settings.tagged})
        if (*need == OFISHIM_NEED_REQUIRED) *need = OFISHIM_NEED_NATIVE;
    settings.native_atomics = common.atomics != OFISHIM_NEED_OPTIONAL;
    return settings;
}

uint32_t api_version_of(const ofishim_negotiation_options &options, uint32_t header_version)
{
    const uint32_t version = options.api_version != 0 ? options.api_version : header_version;
    if (version < FI_VERSION(1, 5)) {
        fail(OFISHIM_ERR_ARGUMENT,
             "the API version is %u.%u, but must be FI_VERSION(1, 5) or later", FI_MAJOR(version),
             FI_MINOR(version));
    }
    return version;
}

InfoList hints_of(const ofishim_negotiation_options &options, const Binding &binding,
                  const Log &log)
{
    if (options.hints == nullptr) return nullptr;
    check_plain_hints(*options.hints);
    InfoList hints = shim::translated_hints(binding, *options.hints, log);
    if (!hints)
        fail(OFISHIM_ERR_NO_PROVIDER, "%s: %s", binding.calls.path, shim::unknown_hint_text);
    return hints;
}

ofishim_support native_if(bool present)
{
    return present ? OFISHIM_SUPPORT_NATIVE : OFISHIM_SUPPORT_ABSENT;
}

} // namespace

std::unique_ptr<PlainNegotiation>
PlainNegotiation::run(const Group &group, uint32_t header_version,
                      const std::function<ofishim_negotiation_options()> &read_options)
{
    std::unique_ptr<PlainNegotiation> outcome;
    Settings settings;
    Log log;
    const Library *library = nullptr;
    PlainCaller caller{};
    InfoList hints;
    Hello hello{};
    std::vector<Hello> hellos;
    group.together([&] {
        const ofishim_negotiation_options options = read_options();
        settings = plain_settings(options);
        log = {settings.log_level, group.rank()};
        const Binding &binding = load_binding(header_version, settings.library);
        library = &load_library(settings.library);
        hints = hints_of(options, binding, log);
        caller = {*library, hints.get()};
        caller.library.calls = &binding.calls;
        caller.library.callers_api = api_version_of(options, header_version);
        outcome = std::make_unique<PlainNegotiation>();
        outcome->table_ = &shim::table_for(binding);
        hello = start_bootstrap(group, settings, hellos);
    });
    group.gather(hello, hellos);
    Placement placement;
    group.together([&] { placement = JobLayout(hellos, group.rank()).placement; });

    Agreement &agreement = outcome->agreement_;
    agreement = negotiate(*library, settings, placement, group, log, &caller);
    agreement.atomics_endpoint.reset();
    agreement.endpoint.reset();
    shim::leave_fallback_to_negotiation();
    log(group.rank() == 0 ? OFISHIM_LOG_INFO : OFISHIM_LOG_DEBUG,
        "libfabric %u.%u from %s; negotiated %s on %s", FI_MAJOR(library->version),
        FI_MINOR(library->version), library->path.c_str(), agreement.info->fabric_attr->prov_name,
        agreement.info->domain_attr->name);
    return outcome;
}

ofishim_negotiated PlainNegotiation::result() const noexcept
{
    const auto has = [&](uint64_t capability) { return (agreement_.caps & capability) != 0; };
    const Delivery delivery = quirks_of(*agreement_.info, table_->version()).delivery;
    return {
        .struct_size = sizeof(ofishim_negotiated),
        .fi = table_,
        .info = agreement_.info.get(),
        .atomics_info = agreement_.atomics_info.get(),
        .candidate_count = agreement_.candidates.size(),
        .rma = native_if(has(FI_RMA)),
        .tagged = native_if(has(FI_TAGGED)),
        .atomics = native_if(has(FI_ATOMIC) || agreement_.atomics_info),
        .delivery_complete = native_if(has(FI_RMA) && delivery == Delivery::delivery_complete),
    };
}

} // namespace ofishim
