// Carrying a program's requests between generations of libfabric.
#pragma once

#include "base/log.hpp"
#include "loader/table.hpp"
#include "ofi/owned.hpp"

namespace ofishim::shim {

// A copy in which each hint that the library would reject is replaced by one that guarantees at
// least as much. Null if they ask for something through a member that the library would not see.
InfoList translated_hints(const Binding &binding, const fi_info &hints, const Log &log);

constexpr const char *unknown_hint_text =
    "the hints set a member of domain_attr or ep_attr that is newer than this library";

// `wanted`, or with one warning the library's own API version if that is lower.
uint32_t lowered_version(const ofishim_fi_table &calls, uint32_t wanted) noexcept;

} // namespace ofishim::shim
