// OFISHIM_PROVIDER and OFISHIM_INTERFACE, applied to what fi_getinfo returns.
#pragma once

#include "base/mutex.hpp"
#include "negotiation/query.hpp"

#include <optional>

namespace ofishim::shim {

// For one library. Without either setting it changes nothing, and asks the library nothing.
class Selection {
public:
    // Frees the entries of `list`, the answer to `query`, that the settings leave out, and puts the
    // rest in their order. Where they state none, libfabric's stands. Fails with
    // OFISHIM_ERR_SETTING on a provider or subnet that cannot exist.
    InfoList apply(const Query &query, InfoList list);

    // Whether the settings rule out all that the library has, so that no hints could succeed.
    bool leaves_nothing(const Query &query);

private:
    const fi_info *existing(const Query &query);

    Mutex mutex_;
    std::optional<InfoList> existing_ GUARDED_BY(mutex_); // Never changed once it is set.
};

// The program has opened this fabric. Warns, once, if that is a fallback.
void note_provider_in_use(const fi_fabric_attr &fabric) noexcept;

// A negotiation tells of its own fallback, with a better reason, and so the shim does not.
void leave_fallback_to_negotiation() noexcept;

} // namespace ofishim::shim
