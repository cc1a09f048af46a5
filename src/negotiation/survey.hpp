// What libfabric offers on this rank, ranked, with the reason against each offer that is unfit.
#pragma once

#include "base/settings.hpp"
#include "negotiation/plain_caller.hpp"
#include "negotiation/provider_defaults.hpp"
#include "negotiation/ranking.hpp"
#include "ofi/owned.hpp"

#include <vector>

namespace ofishim {

struct Survey {
    InfoList existing;           // All that libfabric has, whether or not it fits.
    std::vector<InfoList> lists; // These own the variants' infos.
    std::vector<Offer> offers;   // Best first.
    // What negotiation has learnt since, for messages.
    std::vector<std::string> failed_checks{}; // "provider (interface): reason".
    std::string release_note{};               // Set if ranks differ in their libfabric release.
};

// Fails with OFISHIM_ERR_SETTING on a provider or subnet that cannot exist.
Survey survey_providers(const Library &library, const Settings &settings, JobShape job,
                        JobScale scale, const PlainCaller *plain = nullptr);

// Whether the provider of `offer` has connected endpoints that channels can use.
bool has_channels(const Library &library, const Offer &offer);

} // namespace ofishim
