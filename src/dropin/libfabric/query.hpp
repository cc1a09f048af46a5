// One call of fi_getinfo, with what the drop-in adds to it.
#pragma once

#include "dropin/libfabric/real.hpp"
#include "ofi/owned.hpp"

#include <string>

namespace ofishim::drop_in {

struct Query {
    size_t layout; // The caller's, as an index into `layouts`.
    uint32_t version;
    const char *node;
    const char *service;
    uint64_t flags;
    const fi_info *hints;
};

// `caller` is the address that the call returns to.
int getinfo(const Query &query, fi_info **list, const void *caller) noexcept;

// The library's own answer: null for -FI_ENODATA, and other failures in `code`.
InfoList forward(const RealLibrary &real, const Query &query, int &code);

// A copy of `hints` that is as large as both the caller and the library take it to be.
InfoList copy_hints(const RealLibrary &real, size_t layout, const fi_info *hints);

// `wanted`, or with one warning the library's own version if that is lower.
uint32_t lowered_version(const RealLibrary &real, uint32_t wanted) noexcept;

} // namespace ofishim::drop_in
