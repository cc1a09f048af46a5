#include "tool/doctor/link.hpp"

namespace ofishim::tool {

// A round-robin tournament: of an odd number of hosts, those whose numbers add up to the round's
// meet. That leaves one over, for the last host if their number is even.
std::vector<Links> schedule_links(size_t hosts, size_t partners)
{
    if (hosts < 2) return {};
    const size_t circle = hosts % 2 == 1 ? hosts : hosts - 1;
    std::vector<Links> rounds(partners + 1 >= hosts ? circle : partners);
    for (size_t round = 0; round < rounds.size(); ++round) {
        for (size_t host = 0; host < circle; ++host) {
            const size_t other = (round + circle - host) % circle;
            if (host < other) rounds[round].push_back({host, other});
            if (host == other && circle < hosts) rounds[round].push_back({host, circle});
        }
    }
    return rounds;
}

} // namespace ofishim::tool
