#include "api/choice.hpp"
#include "runtime/plain_negotiation.hpp"

using namespace ofishim;

namespace {

const PlainNegotiation &outcome_of(const ofishim_negotiation *handle)
{
    return *reinterpret_cast<const PlainNegotiation *>(required(handle, "negotiation"));
}

} // namespace

ofishim_status ofishim_negotiate(uint32_t header_version,
                                 const ofishim_negotiation_options *options,
                                 ofishim_negotiation **negotiation) noexcept
{
    clear_result(negotiation);
    return on_group_of(__func__, options, [&](const Group &group) {
        auto outcome = PlainNegotiation::run(group, header_version, [&] {
            required(negotiation, "negotiation");
            return read_struct(options, "options");
        });
        *negotiation = reinterpret_cast<ofishim_negotiation *>(outcome.release());
    });
}

ofishim_status ofishim_negotiation_get(const ofishim_negotiation *negotiation,
                                       ofishim_negotiated *result) noexcept
{
    return guarded(__func__,
                   [&] { write_struct(result, outcome_of(negotiation).result(), "result"); });
}

ofishim_status ofishim_negotiation_get_candidate(const ofishim_negotiation *negotiation,
                                                 size_t index,
                                                 ofishim_candidate *candidate) noexcept
{
    return guarded(
        __func__, [&] { write_candidate(outcome_of(negotiation).candidates(), index, candidate); });
}

void ofishim_negotiation_free(ofishim_negotiation *negotiation) noexcept
{
    delete reinterpret_cast<PlainNegotiation *>(negotiation);
}
