// Disconnecting from dynamic peers, who take no part in the group's collective close.
#pragma once

#include "transport/transport.hpp"

namespace ofishim {

// Waits until the peer has applied every record sent so far; fails if it is lost first.
void await_delivery(ProgressLock &lock, Transport &transport, Peer &peer) LOCKED;

// Delivers what is owed to each dynamic peer, then tells it that we are closing, so that it need
// not wait for a timeout to find out.
void disconnect_all(Transport &transport);

} // namespace ofishim
