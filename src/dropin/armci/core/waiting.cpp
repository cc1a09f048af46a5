#include "dropin/armci/core/waiting.hpp"

#include "dropin/armci/core/failure.hpp"
#include "dropin/armci/core/state.hpp"

#include <cmath>
#include <sched.h>
#include <unistd.h>

namespace ofishim::armci {
namespace {

struct Wait {
    std::span<MPI_Request> requests;
    MPI_Status *statuses;
    double deadline;
    int complete;
};

int is_over(void *user)
{
    auto &wait = *static_cast<Wait *>(user);
    int code = MPI_Testall(static_cast<int>(wait.requests.size()), wait.requests.data(),
                           &wait.complete, wait.statuses);
    if (code == MPI_ERR_IN_STATUS && wait.statuses != MPI_STATUSES_IGNORE) {
        code = wait.statuses->MPI_ERROR;
    }
    check_mpi(code, "complete a message");
    return wait.complete != 0 || (std::isfinite(wait.deadline) && MPI_Wtime() > wait.deadline);
}

// While the context opens or closes.
void wait_without_context(Wait &wait)
{
    constexpr int yields = 200;
    constexpr useconds_t nap = 100;
    for (int tries = 0; is_over(&wait) == 0;) {
        if (tries < yields) {
            ++tries;
            sched_yield();
        } else {
            usleep(nap);
        }
    }
}

} // namespace

bool wait_at_most(double seconds, std::span<MPI_Request> requests, MPI_Status *statuses)
{
    Wait wait{requests, statuses, std::isfinite(seconds) ? MPI_Wtime() + seconds : seconds, 0};
    if (state.context != nullptr) {
        check(ofishim_progress_until(state.context, is_over, &wait), "waiting for other ranks");
    } else {
        wait_without_context(wait);
    }
    return wait.complete != 0;
}

void wait_for(std::span<MPI_Request> requests)
{
    wait_at_most(HUGE_VAL, requests);
}

void wait_for(MPI_Request &request, MPI_Status *status)
{
    wait_at_most(HUGE_VAL, {&request, 1}, status);
}

} // namespace ofishim::armci
