// Which of libfabric's offers a job may use, and in what order.
#pragma once

#include "base/settings.hpp"
#include "negotiation/interfaces.hpp"
#include "ofi/quirks.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <vector>

namespace ofishim {

// What an endpoint is opened for.
enum class Role : uint8_t {
    transfers,  // Messages, and RMA if it has it.
    everything, // Those and atomics.
    atomics,
};

// One way to open an offer.
struct Variant {
    const fi_info *info = nullptr; // Null if the provider does not support the role.
    uint64_t caps = 0;             // Those asked for.
    std::string failure;           // Set once it has failed to open here.
};

// One provider on one interface.
struct Offer {
    std::string provider;
    Quirks quirks;
    Interface interface;
    std::array<Variant, 3> variants{};
    size_t provider_place = 0;  // In the user's list of providers.
    size_t interface_place = 0; // In the user's list of interfaces.
    unsigned distance = 0;      // From this rank's cores.
    bool usable = true;
    bool unwanted = false;      // Unusable only because of a setting or the job's shape.
    bool failed_check = false;  // It was part of a choice that failed the connectivity check.
    std::string reason{};       // Why it is unusable, or why it lost an attempt.
    std::string ruled_out_by{}; // A hint of the caller's, if that is why it has no variant.

    Variant &as(Role role) { return variants[static_cast<size_t>(role)]; }
    [[nodiscard]] const Variant &as(Role role) const { return variants[static_cast<size_t>(role)]; }
    [[nodiscard]] bool has_variant() const
    {
        return std::ranges::any_of(variants, [](const Variant &each) { return each.info; });
    }
};

struct JobShape {
    bool one_host = true;
    int size = 1;
};

// The caller fills in the offer's variants.
Offer make_offer(const fi_info &info, uint32_t library_version,
                 const std::vector<HostAddress> &host);

// Gives `offer` its places in the user's lists, or makes it unusable if they leave it out.
void apply_name_lists(Offer &offer, const NameList &providers, const NameList &interfaces);

// A sentence that says so, if the name at `place` fits none of `offers`. Otherwise empty.
std::string unmatched_interface(const NameList &interfaces, size_t place,
                                const std::vector<Offer> &offers);

// Sorts best first, and gives each offer that may not be used its reason.
void rank_offers(std::vector<Offer> &offers, const Settings &settings, JobShape job);

} // namespace ofishim
