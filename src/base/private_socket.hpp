// A local datagram socket that other users of the host cannot reach, although all can see its name.
#pragma once

#include "base/descriptor.hpp"
#include "base/socket_name.hpp"

namespace ofishim {

// The kernel drops each datagram that does not start with `password`, so a stranger's neither takes
// a place in the queue nor wakes a thread. Someone could bind `name` first unless it is random and
// has never been shown.
Descriptor open_private_socket(const SocketName &name, uint64_t password, int flags = 0);

} // namespace ofishim
