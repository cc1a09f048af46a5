// Endpoint addresses, and the labels under which their sockets listen.
#pragma once

#include "fake/profile.hpp"

#include <string>

namespace fake {

class Port;

constexpr uint64_t no_label = 0;

// no_label if `name` is not an address of the provider's kind.
uint64_t label_of(const Profile &profile, std::string_view name);

// Makes `port` listen under a new address, or under `info`'s source address if that has a port.
// Returns the address; empty if it is taken.
std::string claim_name(Port &port, const Profile &profile, const fi_info &info);

// Answers fi_getname or fi_getpeer.
int give_name(const std::string &name, void *buffer, size_t *length);

} // namespace fake
