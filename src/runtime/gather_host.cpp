#include "runtime/gather_host.hpp"

#include "base/scope.hpp"

namespace ofishim {

int GatherHost::run(const ofishim_group &members, const void *mine, void *all, size_t length)
{
    const ShownWait shown(status_, {Call::allgather});
    if (thread_ == nullptr) return members.allgather(members.user, mine, all, length);
    OperationCounters::Sample sample(*counters_, Call::allgather);
    sample.add(length);
    thread_->begin();
    const ScopeExit end([this] {
        status_.note_synchronisation();
        thread_->end();
    });
    return members.allgather(members.user, mine, all, length);
}

} // namespace ofishim
