// Parting from peers outside the group, who take no part in its collective close.
#pragma once

#include "progress/lock.hpp"

namespace ofishim {

// Waits until the peer has applied every record sent so far; fails if it is lost first.
void await_delivery(ProgressLock &turn, Peer &link);

// Delivers what is owed to each such peer, then tells it that we are closing, so that it need not
// wait for a timeout to find out.
void disconnect_all(ProgressEngine &progress);

} // namespace ofishim
