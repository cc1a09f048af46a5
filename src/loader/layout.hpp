// The generations of struct fi_info, and growing one generation's into a later one's.
#pragma once

#include <rdma/fabric.h>

#include <array>
#include <cstddef>
#include <cstdint>

namespace ofishim {

// Members are only ever appended, so a generation is a set of sizes.
struct AbiLayout {
    uint32_t since;   // The first release whose headers declare it.
    const char *node; // The symbol version of fi_getinfo, fi_dupinfo and fi_freeinfo that takes it.
    size_t domain_attr;
    size_t ep_attr;
};

// Oldest first, with LP64 sizes. From FABRIC_1.3 on, the other structs keep their size.
inline constexpr std::array<AbiLayout, 8> layouts{{
    {FI_VERSION(1, 0), "FABRIC_1.0", 120, 80},
    {FI_VERSION(1, 5), "FABRIC_1.1", 184, 96},
    {FI_VERSION(1, 7), "FABRIC_1.2", 184, 96},
    {FI_VERSION(1, 9), "FABRIC_1.3", 192, 96},
    {FI_VERSION(1, 20), "FABRIC_1.7", 200, 96},
    {FI_VERSION(2, 0), "FABRIC_1.8", 208, 96},
    {FI_VERSION(2, 5), "FABRIC_1.9", 224, 96},
    {FI_VERSION(2, 7), "FABRIC_1.10", 232, 104},
}};
static_assert(sizeof(void *) == 8, "the sizes above are those of 64-bit systems");

const AbiLayout &layout_of(uint32_t header_version) noexcept;

// Grows `info`, which a library of layout `from` made, to `to` and beyond, for headers newer than
// we know. The new members are `model`'s, or zero without one. False when memory runs out; the
// library can free `info` either way.
[[nodiscard]] bool widen(fi_info &info, const AbiLayout &from, const AbiLayout &to,
                         const fi_info *model) noexcept;

} // namespace ofishim
