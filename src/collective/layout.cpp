#include "collective/layout.hpp"

#include <algorithm>
#include <numeric>

namespace ofishim::collective {

Layout::Layout(std::span<const int> labels, int rank) : order_(labels.size()), nodes_(labels.size())
{
    const auto label = [&](int member) { return labels[static_cast<size_t>(member)]; };
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::sort(order_, {}, [&](int member) { return std::pair(label(member), member); });
    for (unsigned index = 0; index < order_.size(); ++index) {
        if (index == 0 || label(order_[index]) != label(order_[index - 1]))
            starts_.push_back(index);
        nodes_[static_cast<size_t>(order_[index])] = static_cast<unsigned>(starts_.size() - 1);
    }
    starts_.push_back(static_cast<unsigned>(order_.size()));
    own_node_ = node_of(rank);
    in_rank_order_ = std::ranges::is_sorted(order_);
}

Layout Layout::flat(int size, int rank)
{
    std::vector<int> labels(static_cast<size_t>(size));
    std::iota(labels.begin(), labels.end(), 0);
    return {labels, rank};
}

} // namespace ofishim::collective
