#include "dropin/mpi/requests.hpp"

#include "dropin/mpi/failure.hpp"
#include "dropin/mpi/family.hpp"
#include "dropin/mpi/hook.hpp"
#include "dropin/mpi/progress.hpp"

#include <deque>
#include <map>
#include <memory>
#include <mutex>

namespace ofishim::mpi {
namespace {

// The MPI and the queue below each have a share, since a program may free a request that is
// pending.
struct Request {
    Started operation;
    bool is_fatal; // The window's error handler was, when the operation began.
    MPI_Request handle = MPI_REQUEST_NULL;
    ofishim_status status = OFISHIM_AGAIN;
    unsigned polls = 0;
};
using Share = std::shared_ptr<Request>;

// A target's operations end in about the order of their start, so only its oldest is tested.
using QueueName = std::pair<MPI_Win, int>;
using Queues = std::map<QueueName, std::deque<Share>>;

std::mutex queues_mutex;

// Never destroyed, since exit handlers may use MPI.
Queues &queues()
{
    static auto &pending = *new Queues;
    return pending;
}

// The program may have freed the request, and would then never learn of the error.
void end_job(const Request &request) noexcept
{
    print_cause(request.operation.call, ofishim_last_error());
    end_hook(); // It would wait for the mutex that we hold.
    PMPI_Abort(MPI_COMM_WORLD, class_of(request.status));
}

// Moves `queue` on to the next.
int complete_finished(Queues::iterator &queue) noexcept
{
    int count = 0;
    std::deque<Share> &pending = queue->second;
    for (; !pending.empty(); pending.pop_front(), ++count) {
        Request &request = *pending.front();
        request.status = ofishim_test(request.operation.context, request.operation.ticket);
        if (request.status == OFISHIM_AGAIN) break;
        if (request.status != OFISHIM_OK && request.is_fatal) end_job(request);
        PMPI_Grequest_complete(request.handle);
    }
    queue = pending.empty() ? queues().erase(queue) : std::next(queue);
    any_request_pending.store(!queues().empty(), std::memory_order_relaxed);
    return count;
}

// The MPI passes an error on to the handler of a communicator, which may let the job go on.
int describe(void *state, MPI_Status *status)
{
    const Request &request = **static_cast<Share *>(state);
    status->MPI_SOURCE = MPI_ANY_SOURCE;
    status->MPI_TAG = MPI_ANY_TAG;
    PMPI_Status_set_elements(status, MPI_BYTE, 0);
    PMPI_Status_set_cancelled(status, 0);
    return request.status == OFISHIM_OK ? MPI_SUCCESS : class_of(request.status);
}

int release(void *state)
{
    delete static_cast<Share *>(state);
    return MPI_SUCCESS;
}

int ignore_cancel(void * /*state*/, int /*complete*/)
{
    return MPI_SUCCESS;
}

#if defined MPICH_VERSION
// MPICH does not turn its engine while it waits for such a request.
int poll_one(void *state, MPI_Status * /*unused*/)
{
    constexpr unsigned quick_polls = 64;
    Request &request = **static_cast<Share *>(state);
    const QueueName name{request.operation.window, request.operation.rank};
    bool is_slow = false;
    {
        const std::lock_guard lock(queues_mutex);
        if (auto queue = queues().find(name); queue != queues().end()) complete_finished(queue);
        is_slow = request.status == OFISHIM_AGAIN && ++request.polls > quick_polls;
    }
    if (is_slow) let_mpi_progress();
    return MPI_SUCCESS;
}

// MPICH repeats this until they are complete.
int poll_several(int count, void **states, double /*timeout*/, MPI_Status *status)
{
    for (int index = 0; index < count; ++index) poll_one(states[index], status);
    return MPI_SUCCESS;
}

bool mpi_can_poll()
{
    return true;
}

int start_polled(Share *state, MPI_Request *handle)
{
    return PMPIX_Grequest_start(describe, release, ignore_cancel, poll_one, poll_several, state,
                                handle);
}
#else
bool mpi_can_poll()
{
    return progress_hook() == Hook::completes;
}

int start_polled(Share *state, MPI_Request *handle)
{
    return PMPI_Grequest_start(describe, release, ignore_cancel, state, handle);
}
#endif

// Whether a wait would simply return a generalized request's error.
bool waits_return_errors()
{
    return handler_of(PMPI_Comm_get_errhandler, MPI_COMM_WORLD) == Handler::returns &&
           (is_open_mpi() ||
            handler_of(PMPI_Comm_get_errhandler, MPI_COMM_SELF) == Handler::returns);
}

// False, having done nothing, if nothing would complete it, or if its error would not have the
// effect that the window's handler gives it.
bool try_defer(const Started &operation, MPI_Request *handle)
{
    if (!mpi_can_poll()) return false;
    const Handler handler = handler_of(Win_get_errhandler, operation.window);
    const bool fatal = handler == Handler::ends_job;
    if (!fatal && (handler != Handler::returns || !waits_return_errors())) return false;
    Share request = std::make_shared<Request>(Request{operation, fatal});
    auto state = std::make_unique<Share>(request);
    if (start_polled(state.get(), &request->handle) != MPI_SUCCESS) return false;
    std::ignore = state.release();
    *handle = request->handle;
    const std::lock_guard lock(queues_mutex);
    queues()[{operation.window, operation.rank}].push_back(std::move(request));
    any_request_pending.store(true, std::memory_order_relaxed);
    return true;
}

} // namespace

void make_request(const Started &operation, MPI_Request *request)
{
    if (operation.ticket != OFISHIM_TICKET_DONE) {
        if (try_defer(operation, request)) return;
        check(ofishim_wait(operation.context, operation.ticket));
    }
    check_mpi(PMPI_Irecv(nullptr, 0, MPI_BYTE, MPI_PROC_NULL, 0, MPI_COMM_SELF, request));
}

int poll_pending_requests() noexcept
{
    const std::lock_guard lock(queues_mutex);
    int count = 0;
    for (auto queue = queues().begin(); queue != queues().end();) count += complete_finished(queue);
    return count;
}

#if defined MPICH_VERSION
int Request_get_status(MPI_Request request, int *flag, MPI_Status *status)
{
    poll_requests();
    return original.Request_get_status(request, flag, status);
}

int Request_get_status_all(int count, const MPI_Request *requests, int *flag, MPI_Status *statuses)
{
    poll_requests();
    return original.Request_get_status_all(count, requests, flag, statuses);
}

int Request_get_status_any(int count, const MPI_Request *requests, int *index, int *flag,
                           MPI_Status *status)
{
    poll_requests();
    return original.Request_get_status_any(count, requests, index, flag, status);
}

int Request_get_status_some(int count, const MPI_Request *requests, int *done, int *indices,
                            MPI_Status *statuses)
{
    poll_requests();
    return original.Request_get_status_some(count, requests, done, indices, statuses);
}
#endif

} // namespace ofishim::mpi
