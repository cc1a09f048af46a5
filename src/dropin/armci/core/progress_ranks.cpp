#include "dropin/armci/core/progress_ranks.hpp"

#include "dropin/armci/core/agreement.hpp"
#include "dropin/armci/core/failure.hpp"
#include "dropin/armci/core/original.hpp"
#include "dropin/armci/core/waiting.hpp"
#include "dropin/launch.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <unistd.h>
#include <utility>

namespace ofishim::armci {
namespace {

constexpr const char *count_variable = "GA_NUM_PROGRESS_RANKS_PER_NODE";
constexpr int wake_tag = 0;

// As MPI-PR reads a flag.
bool is_on(const char *name)
{
    return setting(name).find_first_of("yY1") != std::string_view::npos;
}

// MPI-PR takes one on a host that the launcher did not pass the variable to.
int requested_count()
{
    const std::string text = setting(count_variable);
    if (text.empty()) return 1;
    char *end = nullptr;
    const long count = std::strtol(text.c_str(), &end, 10); // MPI-PR too ignores a suffix.
    if (end == text.c_str() || count < 0 || !std::in_range<int>(count))
        fail("%s is '%s', but must be a whole number, 0 or more", count_variable, text.c_str());
    return static_cast<int>(count);
}

// Whether the variable is set on any rank, in a program that would obey it.
bool are_requested(MPI_Comm all)
{
    int is_set = setting(count_variable).empty() ? 0 : 1;
    check_mpi(MPI_Allreduce(MPI_IN_PLACE, &is_set, 1, MPI_INT, MPI_MAX, all), "reduce");
    if (is_set == 0) return false;
    const bool is_first = Place(all).rank == 0;
    int runtime = is_first ? original_runtime() : RUNTIME_UNKNOWN;
    if (is_first && runtime == RUNTIME_UNKNOWN) {
        (void)std::fprintf(stderr,
                           "ofishim: warning: ignoring %s: the program is not known to be built "
                           "on MPI-PR, so every rank computes\n",
                           count_variable);
    }
    check_mpi(MPI_Bcast(&runtime, 1, MPI_INT, 0, all), "broadcast");
    return runtime == RUNTIME_PROGRESS_RANKS;
}

struct Request {
    size_t host; // A hash of its name.
    int count;
    bool is_cyclic;
};

std::vector<Request> gather_requests(MPI_Comm all)
{
    const Request mine{std::hash<std::string>()(host_name()), requested_count(),
                       is_on("GA_PROGRESS_RANKS_DISTRIBUTION_CYCLIC") &&
                           !is_on("GA_PROGRESS_RANKS_DISTRIBUTION_PACKED")};
    std::vector<Request> requests(static_cast<size_t>(Place(all).size));
    check_mpi(
        MPI_Allgather(&mine, sizeof mine, MPI_BYTE, requests.data(), sizeof mine, MPI_BYTE, all),
        "gather");
    return requests;
}

// Of a host's `ranks`, the last of each equal block, or if cyclic the last ones of all.
std::vector<int> choose_sleepers(const std::vector<int> &ranks, const Request &request)
{
    const auto count = static_cast<size_t>(request.count);
    if (count == 0) return {};
    if (ranks.size() < 2 * count || ranks.size() % count != 0) {
        fail("%s is %zu, so a host needs a multiple of %zu ranks and at least %zu, but has %zu; "
             "unset it to have every rank compute",
             count_variable, count, count, 2 * count, ranks.size());
    }
    const size_t step = request.is_cyclic ? 1 : ranks.size() / count;
    std::vector<int> sleepers(count);
    for (size_t index = 0; index < count; ++index)
        sleepers[index] = ranks[ranks.size() - 1 - index * step];
    return sleepers;
}

} // namespace

ProgressRanks::ProgressRanks(MPI_Comm &all)
{
    if (!are_requested(all)) return;
    const std::vector<Request> requests = gather_requests(all);
    const int rank = Place(all).rank;
    std::vector<int> on_host;
    for (size_t other = 0; other < requests.size(); ++other) {
        if (requests[other].host == requests[static_cast<size_t>(rank)].host)
            on_host.push_back(static_cast<int>(other));
    }
    // A host's first rank decides for it, and always computes.
    const std::vector<int> sleepers =
        choose_sleepers(on_host, requests[static_cast<size_t>(on_host.front())]);
    if (rank == on_host.front()) sleepers_ = sleepers;
    const int color = std::ranges::count(sleepers, rank) > 0 ? MPI_UNDEFINED : 0;
    all_ = all;
    check_mpi(MPI_Comm_split(all_, color, rank, &all), "split a communicator");
}

void ProgressRanks::sleep()
{
    constexpr useconds_t nap = 20000;
    MPI_Request call = MPI_REQUEST_NULL;
    check_mpi(MPI_Irecv(nullptr, 0, MPI_BYTE, MPI_ANY_SOURCE, wake_tag, all_, &call), "receive");
    while (!are_complete({&call, 1})) usleep(nap);
    MPI_Comm_free(&all_);
}

void ProgressRanks::wake()
{
    if (all_ == MPI_COMM_NULL) return;
    for (const int sleeper : sleepers_)
        check_mpi(MPI_Send(nullptr, 0, MPI_BYTE, sleeper, wake_tag, all_), "send");
    MPI_Comm_free(&all_);
}

void end_progress_rank()
{
    check_mpi(MPI_Finalize(), "finish");
    std::exit(EXIT_SUCCESS); // NOLINT(concurrency-mt-unsafe)
}

} // namespace ofishim::armci
