#include "dropin/armci/core/agreement.hpp"

#include "dropin/armci/core/failure.hpp"
#include "dropin/armci/core/waiting.hpp"

#include <algorithm>
#include <cstdio>
#include <string>
#include <vector>

namespace ofishim::armci {
namespace {

constexpr int refused_status = 125; // As `ofishim run` has it.
constexpr int first_error_tag = 16384;
// Ranks that share an error meet it at nearly the same time, and a lone one should not wait long.
constexpr double error_round = 0.1;

// Tells the ranks from `first` up to `end` that a lower rank will speak.
std::vector<MPI_Request> claim(MPI_Comm comm, int claim_tag, int first, int end)
{
    std::vector<MPI_Request> sends;
    for (int rank = first; rank < end; ++rank) {
        MPI_Isend(nullptr, 0, MPI_BYTE, rank, claim_tag, comm, &sends.emplace_back());
    }
    return sends;
}

// Neighbours settle it first, so that few ranks have to write to all the others.
bool is_lowest_to_stop(MPI_Comm comm, int claim_tag, double round_seconds)
{
    const Place place(comm);
    const int next = std::min(place.rank + 2, place.size);
    std::vector<MPI_Request> sends = claim(comm, claim_tag, place.rank + 1, next);
    MPI_Request lower = MPI_REQUEST_NULL;
    if (place.rank > 0) {
        MPI_Irecv(nullptr, 0, MPI_BYTE, MPI_ANY_SOURCE, claim_tag, comm, &lower);
        if (wait_at_most(round_seconds, {&lower, 1})) return false;
    }
    for (MPI_Request send : claim(comm, claim_tag, next, place.size)) sends.push_back(send);
    wait_at_most(round_seconds, sends);
    return place.rank == 0 || !wait_at_most(round_seconds, {&lower, 1});
}

} // namespace

void wait_to_be_ended(MPI_Comm comm, double seconds)
{
    MPI_Request never = MPI_REQUEST_NULL;
    MPI_Irecv(nullptr, 0, MPI_BYTE, Place(comm).rank, refusal_tag, comm, &never);
    wait_at_most(seconds, {&never, 1});
}

void stop_job_once(MPI_Comm comm, const char *message)
{
    if (!is_lowest_to_stop(comm, refusal_tag, 1)) wait_to_be_ended(comm, 60);
    (void)std::fflush(stdout);
    (void)std::fprintf(stderr, "ofishim: %s\n", message);
    abort_job(refused_status);
}

void await_turn_to_report(std::string_view error)
{
    std::string words(error);
    std::erase_if(words, [](char letter) { return letter >= '0' && letter <= '9'; });
    const size_t hash = std::hash<std::string>()(words);
    const int tag = first_error_tag + static_cast<int>(hash % (greeting_tag - first_error_tag));
    if (!is_lowest_to_stop(MPI_COMM_WORLD, tag, error_round)) wait_to_be_ended(MPI_COMM_WORLD, 5);
}

void let_others_report()
{
    if (Place(MPI_COMM_WORLD).size > 1) wait_to_be_ended(MPI_COMM_WORLD, 2.5 * error_round);
}

} // namespace ofishim::armci
