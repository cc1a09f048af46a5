// Which rank carries whose batches, in a job with rails. The rank at place i of its host sends all
// that it has for another host to the rank at place i there, round the end if that has fewer.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace ofishim {

class RailMap {
public:
    // `hosts` has each rank's, numbered in order of appearance.
    RailMap(std::span<const int> hosts, int rank);

    // The connections that the busiest host would hold without rails.
    [[nodiscard]] uint64_t direct_connections() const noexcept;
    // No rank has more peers through the provider than this, with them.
    [[nodiscard]] size_t most_connections() const noexcept;

    // The ranks of this host, by place.
    [[nodiscard]] std::span<const int> own_host() const noexcept { return members_[own_host_]; }
    // The most ranks of other hosts that have one rail here.
    [[nodiscard]] size_t most_origins() const noexcept { return most_origins_; }

    // The rank of `host` that takes our batches for it.
    [[nodiscard]] int rail_to(int host) const noexcept
    {
        const std::vector<int> &members = members_[static_cast<size_t>(host)];
        return members[own_place_ % members.size()];
    }
    // Visits each rank of the other hosts, with the place of its rail here and its index among
    // that rail's origins.
    template <class Visit> void for_each_origin(Visit &&visit) const
    {
        std::vector<size_t> counts(own_host().size());
        for (size_t host = 0; host < members_.size(); ++host) {
            for (size_t place = 0; host != own_host_ && place < members_[host].size(); ++place) {
                const size_t rail = place % counts.size();
                visit(members_[host][place], rail, counts[rail]++);
            }
        }
    }

private:
    std::vector<std::vector<int>> members_; // By host.
    size_t size_;
    size_t own_host_;
    size_t own_place_ = 0;
    size_t most_origins_ = 0;
};

} // namespace ofishim
