// Where a context or a channel is reached, and its public forms as bytes and as text.
#pragma once

#include <ofishim/peer.h>

#include <rdma/fabric.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ofishim {

struct Address {
    // fi_info's addr_format. An IP address always decodes as FI_SOCKADDR_IN or FI_SOCKADDR_IN6.
    uint32_t format = 0;
    uint64_t token = 0; // 0 for a channel's address.
    std::vector<std::byte> name;
    std::vector<std::byte> atomics_name; // A second endpoint; usually empty.
};

// Equal addresses give equal bytes, which sort by family, host, port and token.
// These three fail with OFISHIM_ERR_ARGUMENT.
ofishim_address encode(const Address &address);
Address decode(const ofishim_address &bytes);
Address parse_address(std::string_view text);

// What fi_getname() gives for a connected or passive endpoint.
std::optional<Address> name_of(fid &endpoint, uint32_t format);

bool is_ip(const Address &address);

// The first endpoint alone, which is safe to log.
std::string to_text(const Address &address);
// What parse_address() reads: ENDPOINT[/TOKEN][+ENDPOINT].
std::string to_text_with_token(const Address &address);

} // namespace ofishim
