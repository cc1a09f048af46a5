// Preparing to sleep on the descriptor of a completion queue or an event queue.
#pragma once

#include "ofi/owned.hpp"

#include <rdma/fi_eq.h>

namespace ofishim {

int open_wait_set(fid_fabric &fabric, Owned<fid_wait> &owner); // Returns libfabric's code.
// Whether the descriptor of `queue`, or of its `wait_set` if it has one, will show its next entry.
bool may_sleep_on(fid_fabric &fabric, fid &queue, fid_wait *wait_set) noexcept;

} // namespace ofishim
