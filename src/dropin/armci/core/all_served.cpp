#include "dropin/armci/core/all_served.hpp"

#include "dropin/armci/core/agreement.hpp"
#include "dropin/armci/core/failure.hpp"
#include "dropin/armci/core/waiting.hpp"
#include "dropin/arrived_rank.hpp"

#include <string>

namespace ofishim::armci {
namespace {

// Each rank tells the one before it, round the end, which ABI it has.
struct Ring {
    Ring(MPI_Comm comm, int own_abi)
        : place(comm), next((place.rank + 1) % place.size), abi(own_abi)
    {
        const int previous = (place.rank + place.size - 1) % place.size;
        check_mpi(MPI_Irecv(&abi_of_next, 1, MPI_INT, next, greeting_tag, comm, &answer),
                  "receive");
        check_mpi(MPI_Isend(&abi, 1, MPI_INT, previous, greeting_tag, comm, &greeting), "send");
    }

    Place place;
    int next;
    int abi;
    int abi_of_next = 0;
    MPI_Request answer = MPI_REQUEST_NULL;
    MPI_Request greeting = MPI_REQUEST_NULL;
};

// MPI-TS begins by writing to every rank, on the communicator that it has just copied.
int find_unserved_rank(MPI_Comm comm)
{
    int found = 0;
    MPI_Status status{};
    check_mpi(MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &found, &status), "probe");
    const bool is_ours = status.MPI_TAG == greeting_tag || status.MPI_TAG == refusal_tag;
    return found != 0 && !is_ours ? status.MPI_SOURCE : MPI_PROC_NULL;
}

[[noreturn]] void refuse_partly_served(MPI_Comm comm, int other, const std::string &doubt = "")
{
    const std::string message =
        "only some ranks run on ofishim: rank " + std::to_string(Place(comm).rank) +
        " does, and rank " + std::to_string(other) + " does not" + doubt +
        "\nCure: start every rank through `ofishim run`, put just before the program, and use "
        "the same ofishim on every host";
    stop_job_once(comm, message.c_str());
}

// Most other ARMCIs show only by their silence, and so does a rank of ours that is slow.
void await_answer(MPI_Comm comm, MPI_Request &answer, int from)
{
    const auto is_answered = [&] {
        if (are_complete({&answer, 1})) return true;
        const int unserved = find_unserved_rank(comm);
        if (unserved != MPI_PROC_NULL) refuse_partly_served(comm, unserved);
        return false;
    };
    const std::string warning = "rank " + std::to_string(from) +
                                " has been silent in ARMCI_Init for 10 s; it is slow, or was "
                                "started without `ofishim run`";
    int seconds = 0;
    const ofishim_status status = await_arrived_rank(
        warning.c_str(), seconds, [&] { return wait_until(nullptr, 1, is_answered); });
    if (status != OFISHIM_AGAIN) return check_start(status);
    refuse_partly_served(comm, from,
                         ", unless it has been stopped in ARMCI_Init for " +
                             std::to_string(seconds) + " s (OFISHIM_TIMEOUT)");
}

#ifdef OPEN_MPI
// Open MPI begins to copy a communicator with this very reduction, of a number that is never
// negative. So another ARMCI shows at once, and the ring has only to name one of its ranks.
void require_served_in_open_mpi(MPI_Comm comm, int abi)
{
    constexpr double ring_seconds = 3;
    int highest = -1;
    MPI_Request vote = MPI_REQUEST_NULL;
    check_mpi(MPI_Iallreduce(MPI_IN_PLACE, &highest, 1, MPI_INT, MPI_MAX, comm, &vote),
              "start a reduction");
    wait_for(vote);
    if (highest < 0) return;
    Ring ring(comm, abi);
    if (!wait_at_most(ring_seconds, {&ring.answer, 1})) refuse_partly_served(comm, ring.next);
    wait_to_be_ended(comm, 60);
    fail("only some ranks run on ofishim");
}
#endif

} // namespace

MPI_Comm duplicate(MPI_Comm comm)
{
    MPI_Comm copy = MPI_COMM_NULL;
    check_mpi(MPI_Comm_dup(comm, &copy), "copy a communicator");
    return copy;
}

MPI_Comm require_all_served(MPI_Comm comm, int abi)
{
#ifdef OPEN_MPI
    require_served_in_open_mpi(comm, abi);
#endif
    MPI_Comm copy = duplicate(comm);
    Ring ring(copy, abi);
    await_answer(copy, ring.answer, ring.next);
    if (ring.abi_of_next != abi) {
        const std::string message = "rank " + std::to_string(ring.place.rank) + " and rank " +
                                    std::to_string(ring.next) +
                                    " hold different ARMCIs, ComEx and ARMCI-MPI\n"
                                    "Cure: run programs that were built with the same one";
        stop_job_once(copy, message.c_str());
    }
    // A rank whose neighbours are ours must not go on either, until all are known to be.
    wait_for(ring.greeting);
    check_mpi(MPI_Barrier(copy), "hold a barrier");
    return copy;
}

} // namespace ofishim::armci
