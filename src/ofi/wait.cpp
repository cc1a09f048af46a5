#include "ofi/wait.hpp"

#include <rdma/fi_errno.h>

namespace ofishim {

// Wait sets are called through their tables, since 2.x headers deprecate the inline functions.
int open_wait_set(fid_fabric &fabric, Owned<fid_wait> &owner)
{
    fi_wait_attr attr{.wait_obj = FI_WAIT_FD, .flags = 0};
    return open_into(owner,
                     [&](fid_wait **set) { return fabric.ops->wait_open(&fabric, &attr, set); });
}

bool may_sleep_on(fid_fabric &fabric, fid &queue, fid_wait *wait_set) noexcept
{
    if (wait_set != nullptr) return wait_set->ops->wait(wait_set, 0) == -FI_ETIMEDOUT;
    fid *queues = &queue;
    return fi_trywait(&fabric, &queues, 1) == 0;
}

} // namespace ofishim
