// Parting from peers outside the group, who take no part in its collective close.
#pragma once

#include "fabric/turn.hpp"

namespace ofishim {

// Waits until the peer has applied every record sent so far; fails if it is lost first.
void await_delivery(Turn &turn, Link &link);

// Delivers what is owed to each such peer, then tells it that we are closing, so that it need not
// wait for a timeout to find out.
void take_leave(Driver &driver);

} // namespace ofishim
