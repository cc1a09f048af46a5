#include "dropin/mpi/all_served.hpp"

#include "dropin/arrived_rank.hpp"
#include "dropin/mpi/contexts.hpp"
#include "dropin/mpi/family.hpp"

#include <ofishim/peer.h>
#include <ofishim/tagged.h>

#include <chrono>
#include <memory>

namespace ofishim::mpi {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto between_checks = 20ms;

// Below any number that Open MPI proposes for a communicator.
enum Answer : int32_t { all_known = -2, some_unknown = -1 };

// An empty message with this tag says that the peer is lost. It is never received, and so goes on
// saying it.
uint64_t tag_of_loss(int peer)
{
    return static_cast<uint64_t>(peer);
}

// A probe that names a peer has the library ping it. Each member pings only the next one, so that a
// late rank does not make all connect to all, and whoever finds a loss tells the rest.
void require_living(const SharedContext &shared)
{
    ofishim_context *context = shared.use->context;
    std::vector<int> peers = shared.peers;
    std::erase(peers, MPI_UNDEFINED);
    if (peers.size() < 2) return;
    for (const int peer : peers) {
        if (ofishim_probe(context, OFISHIM_ANY_PEER, tag_of_loss(peer), OFISHIM_EXACT_TAG,
                          nullptr) != OFISHIM_OK)
            continue;
        ofishim_peer_info lost{};
        lost.struct_size = sizeof lost;
        check(ofishim_peer_get_info(context, peer, &lost));
        fail(MPI_ERR_OTHER, "peer %d (%s) has died, is stopped or cannot be reached", peer,
             lost.host_name);
    }

    ofishim_job_info job{};
    job.struct_size = sizeof job;
    check(ofishim_get_job_info(context, &job));
    const auto own = static_cast<size_t>(std::ranges::find(peers, job.rank) - peers.begin());
    const int next = peers[(own + 1) % peers.size()];
    if (ofishim_probe(context, next, tag_of_loss(next), OFISHIM_EXACT_TAG, nullptr) ==
        OFISHIM_AGAIN)
        return;
    const std::string cause = ofishim_last_error();
    for (const int peer : peers) {
        const auto unheeded = [](void *, ofishim_status, const ofishim_envelope *) {};
        (void)ofishim_send_start(context, peer, tag_of_loss(next), nullptr, 0, unheeded, nullptr,
                                 nullptr);
    }
    throw Failure(MPI_ERR_OTHER, cause.c_str());
}

// The largest of the ranks' answers, found through MPI. Unlike MPI_Allreduce, it fails if one of
// our contexts loses a rank meanwhile.
class Vote {
public:
    Vote(MPI_Comm comm, Answer own) : comm_(comm), largest_(std::make_unique<int32_t>(own))
    {
        check_mpi(
            PMPI_Iallreduce(MPI_IN_PLACE, largest_.get(), 1, MPI_INT, MPI_MAX, comm, &request_));
    }
    // A collective call cannot be cancelled, so the MPI keeps the buffer of one that has not ended.
    ~Vote()
    {
        if (request_ != MPI_REQUEST_NULL) std::ignore = largest_.release();
    }

    // A rank that is only late causes no error.
    int32_t result()
    {
        ends_within(Clock::duration::max());
        return *largest_;
    }

    // Time for which this process is stopped does not count.
    bool ends_within(Clock::duration limit)
    {
        std::vector<SharedContext> contexts;
        for (; limit > 0s; limit -= between_checks) {
            for (const auto due = Clock::now() + between_checks; Clock::now() < due;) {
                int done = 0;
                check_mpi(PMPI_Test(&request_, &done, MPI_STATUS_IGNORE));
                if (done != 0) return true;
            }
            if (contexts.empty()) contexts = shared_contexts(Group(comm_));
            std::ranges::for_each(contexts, require_living);
        }
        return false;
    }

private:
    MPI_Comm comm_;
    std::unique_ptr<int32_t> largest_;
    MPI_Request request_ = MPI_REQUEST_NULL;
};

// The ranks that are not served never return, so an error that was returned would hang the job.
[[noreturn]] void stop_job(MPI_Comm comm, const char *or_else)
{
    PMPI_Comm_set_errhandler(comm, MPI_ERRORS_ARE_FATAL);
    fail(MPI_ERR_OTHER,
         "only some ranks run on ofishim%s\nCure: start every rank through `ofishim run`, which "
         "goes after mpirun or srun, and give all the same OFISHIM_MPI",
         or_else);
}

} // namespace

void require_all_served(MPI_Comm comm, bool known)
{
    Vote vote(comm, known ? all_known : some_unknown);
    // Open MPI duplicates a communicator by this very call, with a number that is never negative.
    if (is_open_mpi()) {
        if (vote.result() >= 0) stop_job(comm, "");
        return;
    }
    // Another thread may be opening a context, which only some of the ranks have listed yet. Those
    // learn from the vote that the others are waiting for them.
    if (known && vote.result() == all_known) return;

    // Once this is done all have arrived, and each that is served has voted.
    MPI_Comm copy = MPI_COMM_NULL;
    check_mpi(PMPI_Comm_dup(comm, &copy));
    PMPI_Comm_free(&copy);
    int seconds = 0;
    const ofishim_status status = await_arrived_rank(
        "a rank has begun to make a window, but does not answer: it is paused, or only some ranks "
        "run on ofishim",
        seconds, [&] { return vote.ends_within(1s); });
    if (status == OFISHIM_AGAIN)
        stop_job(comm, ", or one has been stopped for longer than OFISHIM_TIMEOUT");
    check(status);
}

} // namespace ofishim::mpi
