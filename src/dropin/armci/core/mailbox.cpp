#include "dropin/armci/core/mailbox.hpp"

#include "dropin/armci/core/agreement.hpp"
#include "dropin/armci/core/failure.hpp"
#include "dropin/armci/core/holds.hpp"
#include "dropin/armci/core/waiting.hpp"

#include <algorithm>
#include <cmath>
#include <deque>

namespace ofishim::armci {
namespace {

constexpr const char *awaiting_message = "waiting for a message";

void wait_for_message(MPI_Request &request, size_t bytes, int peer, MPI_Status *status)
{
    int complete = 0;
    check_mpi(MPI_Test(&request, &complete, status), "complete a message");
    if (complete != 0) return;
    const PeerGuard guard(state.context, peer, awaiting_message);
    if (bytes <= longest_in_background) return wait_for(request, status);
    check_mpi(MPI_Wait(&request, status), "complete a message");
}

} // namespace

Mailbox::Mailbox(MPI_Comm own) : comm_(own), rank_(Place(own).rank), size_(Place(own).size)
{
    MPI_Comm_set_errhandler(comm_, MPI_ERRORS_RETURN);
}

Mailbox::~Mailbox()
{
    MPI_Comm_free(&comm_);
}

void Mailbox::send(int tag, const void *buffer, int bytes, int to)
{
    const size_t length = not_negative(bytes, "the length of a message");
    serve_peers();
    if (to == rank_) {
        const auto *first = static_cast<const char *>(buffer);
        to_self_.push_back({tag, {first, first + length}});
        return;
    }
    MPI_Request request = MPI_REQUEST_NULL;
    check_mpi(MPI_Isend(buffer, bytes, MPI_BYTE, to, tag, comm_, &request), "send a message");
    wait_for_message(request, length, to, MPI_STATUS_IGNORE);
}

// Any rank may be the one that was to send. Watching all is costly, so that waits for a long wait.
int Mailbox::await_sender(int tag) const
{
    MPI_Status status{};
    const auto has_arrived = [&] {
        int found = 0;
        check_mpi(MPI_Iprobe(MPI_ANY_SOURCE, tag, comm_, &found, &status), "look for a message");
        return found != 0;
    };
    ofishim_job_info job{};
    job.struct_size = sizeof job;
    check(ofishim_get_job_info(state.context, &job), "armci_msg_rcvany");
    const double seconds =
        job.timeout_ms == OFISHIM_FOREVER ? HUGE_VAL : static_cast<double>(job.timeout_ms) / 1000;
    if (wait_until(state.context, seconds, has_arrived)) return status.MPI_SOURCE;
    std::deque<PeerGuard> guards;
    for (int peer = 0; peer < size_; ++peer) {
        if (peer != rank_) guards.emplace_back(state.context, peer, awaiting_message);
    }
    wait_until(state.context, HUGE_VAL, has_arrived);
    return status.MPI_SOURCE;
}

int Mailbox::receive(int tag, void *buffer, int capacity, int *received, int from)
{
    const size_t room = not_negative(capacity, "the room for a message");
    serve_peers();
    const auto queued = std::find_if(to_self_.begin(), to_self_.end(),
                                     [&](const Message &waiting) { return waiting.tag == tag; });
    if (queued != to_self_.end() && (from == rank_ || from == MPI_ANY_SOURCE)) {
        const size_t length = queued->bytes.size();
        if (length > room) fail("a message of %zu bytes does not fit in %zu", length, room);
        std::copy_n(queued->bytes.data(), length, static_cast<char *>(buffer));
        if (received != nullptr) *received = static_cast<int>(length);
        to_self_.erase(queued);
        return rank_;
    }
    if (from == rank_) fail("this rank waits for a message with tag %d that it never sent", tag);
    if (from == MPI_ANY_SOURCE) from = await_sender(tag);

    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Status status{};
    check_mpi(MPI_Irecv(buffer, capacity, MPI_BYTE, from, tag, comm_, &request),
              "receive a message");
    wait_for_message(request, room, from, &status);
    if (received != nullptr) MPI_Get_count(&status, MPI_BYTE, received);
    return status.MPI_SOURCE;
}

} // namespace ofishim::armci
