#include "dropin/mpi/roll_call.hpp"

#include "dropin/mpi/family.hpp"
#include "dropin/mpi/vote.hpp"
#include "dropin/timeout.hpp"

#include <cstdio>

namespace ofishim::mpi {
namespace {

using namespace std::chrono_literals;

constexpr const char *cure = "Cure: start every rank through `ofishim run`, which goes after "
                             "mpirun or srun, and give all the same OFISHIM_MPI";

// Below any number that Open MPI proposes for a communicator.
enum Answer : int32_t { all_known = -2, some_unknown = -1 };

// The ranks that are not served never return, so an error that was returned would hang the job.
[[noreturn]] void stop_job(MPI_Comm comm, const char *cause)
{
    PMPI_Comm_set_errhandler(comm, MPI_ERRORS_ARE_FATAL);
    fail(MPI_ERR_OTHER, "%s\n%s", cause, cure);
}

// It completes whoever takes part, and only once all have arrived.
void duplicate(MPI_Comm comm)
{
    MPI_Comm copy = MPI_COMM_NULL;
    check_mpi(PMPI_Comm_dup(comm, &copy));
    PMPI_Comm_free(&copy);
}

// All have arrived, and each that is served voted before it did. So one that stays silent is not
// served, or else has been stopped for long enough to count as lost.
void await_arrived(Vote &vote, MPI_Comm comm)
{
    constexpr auto usual = 500ms;
    constexpr auto suspicious = 10s;
    if (vote.ends_within(usual)) return;
    int64_t timeout = 0;
    check(read_timeout_ms(timeout));
    const auto limit = std::chrono::milliseconds(timeout == OFISHIM_FOREVER ? INT32_MAX : timeout);
    if (limit > suspicious) {
        if (vote.ends_within(suspicious)) return;
        (void)std::fprintf(stderr,
                           "ofishim: warning: a rank has begun to make a window, but does not "
                           "answer: it is paused, or only some ranks run on ofishim\n");
        if (timeout == OFISHIM_FOREVER) return;
    }
    if (!vote.ends_within(limit > suspicious ? limit - suspicious : limit))
        stop_job(comm, "only some ranks run on ofishim, or one has been stopped for longer than "
                       "OFISHIM_TIMEOUT");
}

} // namespace

void require_all_served(MPI_Comm comm, bool known)
{
    Vote vote(comm, {known ? all_known : some_unknown});
    // Open MPI duplicates a communicator by this very call, with a number that is never negative.
    if (is_open_mpi()) {
        if (vote.result().front() >= 0) stop_job(comm, "only some ranks run on ofishim");
        return;
    }
    // Another thread may be opening a context, which only some of the ranks have listed yet. Those
    // learn from the vote that the others are waiting for them.
    if (known && vote.result().front() == all_known) return;
    duplicate(comm);
    await_arrived(vote, comm);
    vote.result();
}

} // namespace ofishim::mpi
