// A site's FI_TCP_ variables. They are meant for libfabric's `tcp` provider, but they say which
// interface and ports any TCP traffic may use, so a job must not escape them through `net` or a
// last resort.
#pragma once

#include "negotiation/ranking.hpp"

#include <string>

namespace ofishim {

struct Objection {
    std::string reason;    // Empty if there is none.
    bool unwanted = false; // As Offer::unwanted.
};

// A private job is on one host and takes no outside peers, so it may always use loopback.
Objection tcp_settings_objection(const Offer &offer, const NameList &providers,
                                 const NameList &interfaces, bool private_job);

// Words to add to the error of an offer that failed to open, if variables limit its ports.
std::string port_range_note(const Offer &offer);

// The FI_TCP_ variables that limit interfaces and ports, as NAME="value"; those that are set.
std::vector<std::string> tcp_limits();

} // namespace ofishim
