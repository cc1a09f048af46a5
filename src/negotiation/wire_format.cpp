#include "negotiation/wire_format.hpp"

#include "base/setting_value.hpp"
#include "base/text.hpp"
#include "negotiation/libfabric_variables.hpp"

#include <rdma/fabric.h>

#include <algorithm>
#include <cstdlib>

namespace ofishim {
namespace {

enum Setting { dynamic_buffers, buffer_size, eager_limit, rendezvous_by_write };
constexpr std::array variables{"FI_OFI_RXM_ENABLE_DYN_RBUF", "FI_OFI_RXM_BUFFER_SIZE",
                               "FI_OFI_RXM_EAGER_LIMIT", "FI_OFI_RXM_USE_RNDV_WRITE"};
constexpr uint32_t default_buffer_size = 16384;

// With them, rxm leaves the header of a tagged message to tcp.
bool has_dynamic_buffers(std::string_view provider, uint32_t version)
{
    return provider == "tcp;ofi_rxm" && version < FI_VERSION(1, 18);
}

// These two read a value as libfabric does.
uint32_t number(Setting setting, uint32_t otherwise)
{
    const auto text = libfabric_variable(variables[setting]);
    return text ? static_cast<uint32_t>(std::strtol(text->c_str(), nullptr, 0)) : otherwise;
}

bool is_on(Setting setting, bool otherwise)
{
    const std::string word = lower_case(libfabric_variable(variables[setting]).value_or(""));
    if (word == "0" || word == "false" || word == "no" || word == "off") return false;
    return otherwise || word == "1" || word == "true" || word == "yes" || word == "on";
}

} // namespace

WireFormat wire_format_of(std::string_view provider, uint32_t library_version)
{
    WireFormat wire{.library_version = library_version};
    if (!provider.ends_with(";ofi_rxm")) return wire;
    const bool dynamic =
        has_dynamic_buffers(provider, library_version) && is_on(dynamic_buffers, true);
    const uint32_t buffer = number(buffer_size, default_buffer_size);
    wire.settings[dynamic_buffers] = dynamic ? 1 : 0;
    wire.settings[buffer_size] = buffer;
    wire.settings[eager_limit] = dynamic ? std::max(buffer, number(eager_limit, 0)) : buffer;
    wire.settings[rendezvous_by_write] = is_on(rendezvous_by_write, false) ? 1 : 0;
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

// NOLINTBEGIN(concurrency-mt-unsafe): only in a job that could not run otherwise.
NewestWireFormat::NewestWireFormat(std::string_view provider, uint32_t own_version,
                                   uint32_t newest_version)
{
    if (has_dynamic_buffers(provider, own_version) &&
        !has_dynamic_buffers(provider, newest_version) &&
        !libfabric_variable(variables[dynamic_buffers])) {
        set_ = setenv(variables[dynamic_buffers], "0", 0) == 0;
    }
}

NewestWireFormat::~NewestWireFormat()
{
    if (set_) unsetenv(variables[dynamic_buffers]);
}
// NOLINTEND(concurrency-mt-unsafe)

} // namespace ofishim
