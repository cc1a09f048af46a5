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
    constexpr int radix = 4;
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

    // A rank's subtree starts with it, and has the size of its lowest digit that is not 0.
    int subtree = 1;
    while (subtree < place.size && place.rank % (radix * subtree) == 0) subtree *= radix;
    const auto for_each_child = [&](auto &&visit) {
        for (int step = subtree / radix; step != 0; step /= radix) {
            const int end = std::min(place.rank + radix * step, place.size);
            for (int child = place.rank + step; child < end; child += step) visit(child, step);
        }
    };
    std::memcpy(static_cast<char *>(all) + ptrdiff_t{place.rank} * bytes, mine, length);
    for_each_child([&](int child, int count) { start(MPI_Irecv, child, count, child); });
    finish();
    if (place.rank != 0) {
        const int parent = place.rank - place.rank % (radix * subtree);
        start(MPI_Isend, place.rank, subtree, parent);
        finish();
        start(MPI_Irecv, 0, place.size, parent);
        finish();
    }
    for_each_child([&](int child, int /*count*/) { start(MPI_Isend, 0, place.size, child); });
    finish();
}

} // namespace ofishim::armci
