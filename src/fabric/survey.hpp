// What libfabric offers on this rank, ranked, with the reason against each offer that is unfit.
#pragma once

#include "base/settings.hpp"
#include "fabric/interfaces.hpp"
#include "fabric/owned.hpp"
#include "fabric/quirks.hpp"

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
    const fi_info *info = nullptr; // Null if the provider cannot play the role.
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
    bool usable = true;
    bool unwanted = false; // Unusable only because of a setting or the job's shape.
    std::string reason{};  // Why it is unusable, or why it lost an attempt.

    Variant &as(Role role) { return variants[static_cast<size_t>(role)]; }
    [[nodiscard]] const Variant &as(Role role) const { return variants[static_cast<size_t>(role)]; }
};

struct JobShape {
    bool one_host = true;
    int size = 1;
};

struct Survey {
    InfoList existing;           // All that libfabric has, whether or not it fits.
    std::vector<InfoList> lists; // These own the variants' infos.
    std::vector<Offer> offers;   // Best first.
};

// Fails with OFISHIM_ERR_SETTING on a provider or subnet that cannot exist.
Survey survey_providers(const Library &library, const Settings &settings, JobShape job);

// Whether the provider of `offer` has connected endpoints that channels can use.
bool has_channels(const Library &library, const Offer &offer);

} // namespace ofishim
