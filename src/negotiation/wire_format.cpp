#include "negotiation/wire_format.hpp"

#include "base/text.hpp"
#include "negotiation/provider_defaults.hpp"
#include "ofi/quirks.hpp"

#include <rdma/fabric.h>

#include <algorithm>
#include <cstdlib>

namespace ofishim {
namespace {

enum Setting { dynamic_buffers, buffer_size, eager_limit, rendezvous_by_write };
constexpr std::array variables{"FI_OFI_RXM_ENABLE_DYN_RBUF", "FI_OFI_RXM_BUFFER_SIZE",
                               "FI_OFI_RXM_EAGER_LIMIT", "FI_OFI_RXM_USE_RNDV_WRITE"};

// As libfabric reads it.
uint32_t number(Setting setting, uint32_t otherwise)
{
    const auto text = libfabric_variable(variables[setting]);
    return text ? static_cast<uint32_t>(std::strtol(text->c_str(), nullptr, 0)) : otherwise;
}

} // namespace

WireFormat wire_format_of(std::string_view provider, const Library &library)
{
    WireFormat wire{.library_version = library.version};
    if (!is_over_rxm(provider)) return wire;
    const bool dynamic = has_dynamic_buffers(provider, library.version) &&
                         is_libfabric_switch_on(variables[dynamic_buffers], true);
    const auto buffer = static_cast<uint32_t>(rxm_buffer_size(library));
    wire.settings[dynamic_buffers] = dynamic ? 1 : 0;
    wire.settings[buffer_size] = buffer;
    wire.settings[eager_limit] = dynamic ? std::max(buffer, number(eager_limit, 0)) : buffer;
    wire.settings[rendezvous_by_write] =
        is_libfabric_switch_on(variables[rendezvous_by_write], false) ? 1 : 0;
    return wire;
}

std::string wire_conflict(const WireFormat &one, size_t one_rank, const WireFormat &other,
                          size_t other_rank)
{
    const auto [first, second] = std::ranges::mismatch(one.settings, other.settings);
    if (first == one.settings.end()) return {};
    const auto side = [](uint32_t value, size_t rank, uint32_t version) {
        return format("%u on rank %zu (libfabric %u.%u)", value, rank, FI_MAJOR(version),
                      FI_MINOR(version));
    };
    return format("%s is %s but %s, so they cannot exchange messages; set it to %u on every rank",
                  variables[static_cast<size_t>(first - one.settings.begin())],
                  side(*first, one_rank, one.library_version).c_str(),
                  side(*second, other_rank, other.library_version).c_str(),
                  std::min(*first, *second));
}

Variables newest_wire_format(std::string_view provider, uint32_t own_version,
                             uint32_t newest_version)
{
    if (has_dynamic_buffers(provider, own_version) &&
        !has_dynamic_buffers(provider, newest_version))
        return {{variables[dynamic_buffers], "0"}};
    return {};
}

} // namespace ofishim
