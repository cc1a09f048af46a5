// The negotiation without the runtime, for a program that opens its own endpoints.
#pragma once

#include "negotiation/negotiation.hpp"

#include <ofishim/negotiation.h>

#include <functional>

namespace ofishim {

class PlainNegotiation {
public:
    // Collective. `read_options` gives this rank's, or fails for all the group.
    static std::unique_ptr<PlainNegotiation>
    run(const Group &group, uint32_t header_version,
        const std::function<ofishim_negotiation_options()> &read_options);

    [[nodiscard]] ofishim_negotiated result() const noexcept;
    [[nodiscard]] const std::vector<Candidate> &candidates() const noexcept
    {
        return agreement_.candidates;
    }

private:
    const ofishim_fi_table *table_ = nullptr;
    Agreement agreement_; // Its endpoints are closed.
};

} // namespace ofishim
