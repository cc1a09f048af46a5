#include "transport/rail_map.hpp"

#include <algorithm>

namespace ofishim {

RailMap::RailMap(std::span<const int> hosts, int rank)
    : size_(hosts.size()), own_host_(static_cast<size_t>(hosts[static_cast<size_t>(rank)]))
{
    for (int other = 0; const int host : hosts) {
        if (static_cast<size_t>(host) == members_.size()) members_.emplace_back();
        std::vector<int> &members = members_[static_cast<size_t>(host)];
        if (other == rank) own_place_ = members.size();
        members.push_back(other++);
    }
    for_each_origin([&](int /*rank*/, size_t /*rail*/, size_t index) {
        most_origins_ = std::max(most_origins_, index + 1);
    });
}

uint64_t RailMap::direct_connections() const noexcept
{
    uint64_t most = 0;
    for (const std::vector<int> &members : members_) {
        // Rails spare a host nothing if no host has several ranks.
        if (members.size() > 1)
            most = std::max<uint64_t>(most, members.size() * (size_ - members.size()));
    }
    return most;
}

size_t RailMap::most_connections() const noexcept
{
    const size_t fewest = std::ranges::min(members_, {}, &std::vector<int>::size).size();
    return std::min(size_, size_ / fewest + 2 * members_.size());
}

} // namespace ofishim
