#include "dropin/mpi/vote.hpp"

#include "dropin/mpi/contexts.hpp"

#include <ofishim/peer.h>
#include <ofishim/tagged.h>

#include <optional>

namespace ofishim::mpi {
namespace {

using namespace std::chrono_literals;

constexpr auto between_checks = 20ms;

// An empty message with this tag says that the peer is lost. It is never received, and so goes on
// saying it. No tag of an epoch's signals has the top bit.
uint64_t tag_of_loss(int peer)
{
    return uint64_t{1} << 63 | static_cast<uint64_t>(peer);
}

// Each member pings only the next one, so that a late rank does not make all connect to all.
// Whoever finds a loss tells the rest.
void require_living(const SharedContext &shared)
{
    ofishim_context *context = shared.context;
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

} // namespace

Vote::Vote(MPI_Comm comm, std::vector<int32_t> numbers)
    : comm_(comm), numbers_(std::make_unique<std::vector<int32_t>>(std::move(numbers)))
{
    check_mpi(PMPI_Iallreduce(MPI_IN_PLACE, numbers_->data(), static_cast<int>(numbers_->size()),
                              MPI_INT, MPI_MAX, comm, &request_));
}

// A collective call cannot be cancelled, so the MPI keeps the buffer of one that has not ended.
Vote::~Vote()
{
    if (request_ != MPI_REQUEST_NULL) std::ignore = numbers_.release();
}

const std::vector<int32_t> &Vote::result()
{
    ends_within(Clock::duration::max());
    return *numbers_;
}

bool Vote::ends_within(Clock::duration limit)
{
    std::optional<std::vector<SharedContext>> contexts;
    for (; limit > 0s; limit -= between_checks) {
        for (const auto due = Clock::now() + between_checks; Clock::now() < due;) {
            int done = 0;
            check_mpi(PMPI_Test(&request_, &done, MPI_STATUS_IGNORE));
            if (done != 0) return true;
        }
        if (!contexts) contexts = shared_contexts(Group(comm_));
        std::ranges::for_each(*contexts, require_living);
    }
    return false;
}

} // namespace ofishim::mpi
