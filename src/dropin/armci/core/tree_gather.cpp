#include "dropin/armci/core/tree_gather.hpp"

#include "dropin/armci/core/agreement.hpp"
#include "dropin/armci/core/failure.hpp"
#include "dropin/armci/core/waiting.hpp"

#include <algorithm>
#include <climits>
#include <cmath>
#include <cstring>
#include <vector>

namespace ofishim::armci {

void gather_over_tree(MPI_Comm comm, const void *mine, void *all, size_t length)
{
    const Place place(comm);
    if (length > INT_MAX / static_cast<size_t>(place.size))
        fail("%d ranks cannot gather %zu bytes each", place.size, length);
    const auto bytes = static_cast<int>(length);
    std::vector<MPI_Request> requests;
    // Moves the entries of up to `count` ranks.
    const auto start = [&](auto transfer, int first, int count, int peer) {
        check_mpi(transfer(static_cast<char *>(all) + ptrdiff_t{first} * bytes,
                           std::min(count, place.size - first) * bytes, MPI_BYTE, peer, 0, comm,
                           &requests.emplace_back()),
                  "start an all-gather");
    };
    const auto finish = [&] {
        wait_at_most(HUGE_VAL, requests);
        requests.clear();
    };

    // A rank's subtree is the ranks from it up to its lowest bit.
    const int subtree = place.rank == 0 ? place.size : place.rank & -place.rank;
    const int reach = std::min(subtree, place.size - place.rank);
    std::memcpy(static_cast<char *>(all) + ptrdiff_t{place.rank} * bytes, mine, length);
    int step = 1;
    for (; step < reach; step *= 2) start(MPI_Irecv, place.rank + step, step, place.rank + step);
    finish();
    if (place.rank != 0) {
        start(MPI_Isend, place.rank, subtree, place.rank - subtree);
        finish();
        start(MPI_Irecv, 0, place.size, place.rank - subtree);
        finish();
    }
    while ((step /= 2) != 0) start(MPI_Isend, 0, place.size, place.rank + step);
    finish();
}

} // namespace ofishim::armci
