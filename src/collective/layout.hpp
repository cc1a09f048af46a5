// A team's members, in nodes. The members of a node share memory, and its first is its leader.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace ofishim::collective {

class Layout {
public:
    // Members with the same label make a node.
    Layout(std::span<const int> labels, int rank);
    // Every member is a node.
    static Layout flat(int size, int rank);

    [[nodiscard]] size_t node_count() const noexcept { return starts_.size() - 1; }
    [[nodiscard]] size_t own_node() const noexcept { return own_node_; }
    [[nodiscard]] size_t node_of(int rank) const noexcept
    {
        return nodes_[static_cast<size_t>(rank)];
    }
    [[nodiscard]] int leader(size_t node) const noexcept { return order_[starts_[node]]; }
    // The members of our node, ascending.
    [[nodiscard]] std::span<const int> local_members() const noexcept
    {
        return order().subspan(start(own_node_), start(own_node_ + 1) - start(own_node_));
    }

    // All members, node by node, and where in that list a node starts.
    [[nodiscard]] std::span<const int> order() const noexcept { return order_; }
    [[nodiscard]] size_t start(size_t node) const noexcept { return starts_[node]; }
    [[nodiscard]] bool is_in_rank_order() const noexcept { return in_rank_order_; }
    [[nodiscard]] bool is_flat() const noexcept { return node_count() == order_.size(); }

private:
    std::vector<int> order_;
    std::vector<unsigned> starts_;
    std::vector<unsigned> nodes_;
    size_t own_node_;
    bool in_rank_order_;
};

} // namespace ofishim::collective
