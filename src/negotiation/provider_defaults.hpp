// The defaults that we give providers, and how much memory they then pin.
#pragma once

#include "base/settings.hpp"
#include "loader/library.hpp"
#include "negotiation/libfabric_variables.hpp"
#include "ofi/owned.hpp"

namespace ofishim {

constexpr uint64_t unlimited_pins = UINT64_MAX;

// The same on every rank, because some defaults change what a provider sends.
struct JobScale {
    size_t peers = 0;
    uint64_t lockable = unlimited_pins; // The least among the ranks that may use RDMA.
};

// Whether this host has an RDMA device, or the settings ask for a provider that uses one.
bool may_use_rdma(const Settings &settings);

// For the variables of RDMA providers that libfabric reads when it starts.
Variables start_defaults(JobScale job, Duration timeout);

// Lists all that `library` offers. If that starts it, it does so with those defaults and tcp's,
// unless the MPI beside us may yet use it.
InfoList start_with_defaults(const Library &library, const Settings &settings, JobScale job);

// For the variables that `provider` reads when an endpoint opens.
Variables endpoint_defaults(const Library &library, std::string_view provider, JobScale job);

// The size of ofi_rxm's buffers in a library that has started.
size_t rxm_buffer_size(const Library &library);

// The bytes that a rank pins beside its windows.
struct PinNeed {
    uint64_t at_open = 0;
    uint64_t later = 0; // As it contacts its peers.
};

// Zero unless it is known. The endpoint's defaults must be in force.
PinNeed pin_need(const Library &library, std::string_view provider, JobScale job);

} // namespace ofishim
