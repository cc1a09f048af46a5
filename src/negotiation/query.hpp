// One call of fi_getinfo, put to libfabric itself.
#pragma once

#include "ofi/owned.hpp"

namespace ofishim {

struct Query {
    const ofishim_fi_table *calls; // A binding's, for the headers that `hints` were made with.
    uint32_t version;
    const char *node = nullptr;
    const char *service = nullptr;
    uint64_t flags = 0;
    const fi_info *hints = nullptr;

    // Null for any failure. Its code goes in `failure`, unless it is -FI_ENODATA.
    [[nodiscard]] InfoList ask(int *failure = nullptr) const;
    // All that the library has, at this version or at its own: a provider may serve only one.
    [[nodiscard]] InfoList all_providers() const;
};

// A copy of `hints`, or empty ones for null, as large as both caller and library take them to be.
InfoList copy_hints(const ofishim_fi_table &calls, const fi_info *hints);

} // namespace ofishim
