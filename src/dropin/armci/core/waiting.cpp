#include "dropin/armci/core/waiting.hpp"

#include "dropin/armci/core/failure.hpp"
#include "dropin/armci/core/state.hpp"

#include <ofishim/sync.h>

#include <cmath>
#include <sched.h>
#include <unistd.h>

namespace ofishim::armci {
namespace {

// While the context opens or closes.
bool wait_without_context(double seconds, const std::function<bool()> &is_over)
{
    constexpr int yields = 200;
    constexpr useconds_t nap = 100;
    const double deadline = MPI_Wtime() + seconds;
    for (int64_t tries = 0; !is_over(); ++tries) {
        if (MPI_Wtime() > deadline) return false;
        tries < yields ? sched_yield() : usleep(nap);
    }
    return true;
}

} // namespace

bool wait_until(ofishim_context *context, double seconds, const std::function<bool()> &is_over)
{
    if (context == nullptr) return wait_without_context(seconds, is_over);
    const auto condition = [](void *user) -> int {
        return (*static_cast<std::function<bool()> *>(user))();
    };
    void *user = const_cast<std::function<bool()> *>(&is_over);
    const ofishim_status status =
        std::isfinite(seconds)
            ? ofishim_progress_for(context, condition, user, std::llround(seconds * 1000))
            : ofishim_progress_until(context, condition, user);
    if (status != OFISHIM_AGAIN) check(status, "waiting for other ranks");
    return status == OFISHIM_OK;
}

bool are_complete(std::span<MPI_Request> requests, MPI_Status *statuses)
{
    int complete = 0;
    int code = MPI_Testall(static_cast<int>(requests.size()), requests.data(), &complete, statuses);
    if (code == MPI_ERR_IN_STATUS && statuses != MPI_STATUSES_IGNORE) code = statuses->MPI_ERROR;
    check_mpi(code, "complete a message");
    return complete != 0;
}

bool wait_at_most(double seconds, std::span<MPI_Request> requests, MPI_Status *statuses)
{
    return wait_until(state.context, seconds, [&] { return are_complete(requests, statuses); });
}

void wait_for(MPI_Request &request, MPI_Status *status)
{
    wait_at_most(HUGE_VAL, {&request, 1}, status);
}

// The library watches the peer of a posted receive. We send no tagged message, so this one ends
// only if that peer is lost.
PeerGuard::PeerGuard(ofishim_context *context, int peer, const char *doing) : doing_(doing)
{
    if (ofishim_receive_start(context, peer, 0, OFISHIM_EXACT_TAG, nullptr, 0, on_end, this,
                              &request_) != OFISHIM_OK) {
        fail("while %s: %s", doing, ofishim_last_error());
    }
}

PeerGuard::~PeerGuard()
{
    (void)ofishim_request_cancel(request_);
    (void)ofishim_request_wait(request_, nullptr);
}

void PeerGuard::on_end(void *guard, ofishim_status status, const ofishim_envelope * /*envelope*/)
{
    if (status == OFISHIM_ERR_CANCELED) return;
    fail_without_mpi(static_cast<const PeerGuard *>(guard)->doing_, ofishim_last_error());
}

} // namespace ofishim::armci
