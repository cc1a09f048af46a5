#include "runtime/ticket_request.hpp"

#include "tagged/messenger.hpp"

namespace ofishim {

void make_request_for(Context &context, ofishim_ticket ticket, const tagged::Notice &notice)
{
    ProgressLock lock(context.transport().progress());
    Tickets &tickets = context.engine().tickets();
    if (const auto *known = tickets.find(ticket); known != nullptr && known->listener != nullptr)
        fail(OFISHIM_ERR_ARGUMENT, "that operation has a request already");
    tagged::Request &made = context.messenger().start_one_sided(notice);
    made.raise = [](const Peer *target, ofishim_status status) {
        assert_locked();
        Failure{target, status}.raise();
    };
    const auto finish = [](void *listener, Failure failure) {
        assert_locked();
        auto &ended = *static_cast<tagged::Request *>(listener);
        ended.failed_target = failure.peer;
        ended.owner->complete(ended, failure.status);
    };
    tickets.listen(ticket, finish, &made);
    lock.run_callbacks();
}

} // namespace ofishim
