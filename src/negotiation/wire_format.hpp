// The settings of ofi_rxm that change what it sends. Ranks that differ in one cannot communicate,
// and the provider says nothing: a send just never arrives.
#pragma once

#include "loader/library.hpp"
#include "negotiation/libfabric_variables.hpp"

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace ofishim {

struct WireFormat {
    uint32_t library_version = 0;
    std::array<uint32_t, 4> settings{}; // All 0 for another provider.
};

// The format of an endpoint that is opened now.
WireFormat wire_format_of(std::string_view provider, const Library &library);

// Which setting keeps two ranks apart, and its cure; empty if none does.
std::string wire_conflict(const WireFormat &one, size_t one_rank, const WireFormat &other,
                          size_t other_rank);

// The variables with which a libfabric from before 1.18 opens `provider` with the format of later
// releases, if the job has a rank on one.
Variables newest_wire_format(std::string_view provider, uint32_t own_version,
                             uint32_t newest_version);

} // namespace ofishim
