// The collectives between the leaders of nodes, over the transport.
//
// The leaders are the corners of a hypercube, and exchange a message along each dimension in turn.
// If their number is no power of two, the first few corners each stand for a second node as well.
// Short data goes whole at each step (recursive doubling). Long data is halved on the way out and
// put together on the way back, so that no leader sends more than twice its length.
#pragma once

#include "collective/layout.hpp"
#include "collective/waiter.hpp"

#include <functional>

namespace ofishim::collective {

using Span = std::span<std::byte>;

class Hypercube {
public:
    // Only a leader may make the calls below. `layout` must outlive this.
    Hypercube(const Members &members, Waiter &waiter, const Layout &layout) noexcept;

    // Adds the members that we exchange messages with.
    void list_partners(std::vector<int> &partners) const;
    // The member that gets our first message, and hears nothing of us by any other way before it.
    [[nodiscard]] int first_partner() const noexcept;

    // `after_first`, if any, runs once the first partner has our message, which asks for an
    // acknowledgement, and before anyone else gets one.
    void barrier(const std::function<void()> &after_first);
    void broadcast(Span data, size_t root_node);
    void reduce(Span data, Kernel reducer);
    // `all` has `length` bytes for each member, in the layout's order.
    void allgather(Span all, size_t length);

private:
    [[nodiscard]] size_t first_node(size_t corner) const noexcept;
    [[nodiscard]] size_t corner_of(size_t node) const noexcept;
    [[nodiscard]] int across(size_t bit) const noexcept;
    [[nodiscard]] std::pair<Span, Span> own_and_other_half(Span data, size_t bit) const noexcept;

    void finish_barrier(ProgressLock &lock) LOCKED;
    void spread(ProgressLock &lock, Span data, size_t root, size_t bit) LOCKED;
    void combine(ProgressLock &lock, Span data, Kernel reducer, size_t bit) LOCKED;

    void exchange(ProgressLock &lock, int rank, std::optional<Span> out, std::optional<Span> in,
                  Kernel reducer = nullptr) LOCKED;
    void send(ProgressLock &lock, int rank, Span data) LOCKED;

    const Members &members_;
    Waiter &waiter_;
    const Layout &layout_;
    size_t corners_;
    size_t doubled_;         // How many corners stand for two nodes.
    size_t corner_;          // Ours.
    int paired_ = -1;        // The leader of our corner's other node, if it has one.
    bool is_second_;         // Of our corner's two nodes. Then we exchange only with the first.
    bool wants_ack_ = false; // For the next message.
    std::vector<std::byte> scratch_;
};

} // namespace ofishim::collective
