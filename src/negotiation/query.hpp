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

    // Null for -FI_ENODATA, and for other failures, which go in `code`.
    InfoList ask(int &code) const;
    // Null for any failure.
    [[nodiscard]] InfoList ask() const;
    // All that the library has, at this version or at its own: a provider may serve only one.
    [[nodiscard]] InfoList all_providers() const;
};

// A copy of `hints`, or empty ones for null, as large as both caller and library take them to be.
InfoList copy_hints(const ofishim_fi_table &calls, const fi_info *hints);

} // namespace ofishim
