// A team's collectives: within each node through shared memory, and between the nodes by their
// leaders. Long data goes in segments, so that copying one overlaps sending or copying the next.
#pragma once

#include "collective/host_group.hpp"
#include "collective/hypercube.hpp"
#include "transport/operation_counters.hpp"

namespace ofishim::collective {

// What all of a context's teams share.
struct TeamServices {
    TeamServices(Transport &transport, Heap &heap, LocalRanks &of_host, const Kernels &reducers,
                 OperationCounters &statistics)
        : dispatcher(transport), slots(heap), local_ranks(of_host), kernels(reducers),
          counters(statistics)
    {
    }

    Dispatcher dispatcher;
    SlotStore slots;
    LocalRanks &local_ranks;
    const Kernels &kernels;
    OperationCounters &counters;
};

class Team {
public:
    // Sends nothing. Until connect() has found the members that share memory, every call goes by
    // messages, and no other team may have the same members and tag.
    Team(TeamServices &services, std::span<const int> peers, uint64_t tag, IdleHook idle);

    [[nodiscard]] const Members &members() const noexcept { return members_; }

    // All of these are collective, and check their arguments.
    void connect();
    void barrier(const std::function<void()> &flush = {});
    void broadcast(void *buffer, size_t length, int root);
    void reduce(const void *source, void *result, size_t count, unsigned type, unsigned op);
    void allgather(const void *mine, void *all, size_t length);

    // The peer that gets a barrier's first message, or null if we send none. Batched writes to it
    // arrive before that message, so their flush can be given to barrier(). It then runs after the
    // first exchange, during which its acknowledgement has been on its way.
    [[nodiscard]] Peer *first_partner() const noexcept;

private:
    struct MemberInfo {
        int label; // The first member that shares memory with this one.
        int unused;
        uint64_t serial; // The first member's is the team's.
        HostGroup::Place slots;
    };

    template <class Body> void run(const Call &call, Body &&body);
    void form_nodes();
    void use(Layout layout);
    [[nodiscard]] bool spans_nodes() const noexcept { return layout_.node_count() > 1; }
    [[nodiscard]] size_t segment_size() const noexcept;
    template <class Between> void meet(Between &&between);

    void broadcast_segment(Span data, int root);
    void reduce_alone(wire::Bytes source, std::byte *result, Kernel reducer);
    void reduce_short(wire::Bytes source, std::byte *result, Kernel reducer);
    void reduce_in_slices(wire::Bytes source, std::byte *result, Kernel reducer);
    void gather(const void *mine, void *all, size_t length);
    void gather_between_nodes(Span all, size_t length);

    TeamServices &services_;
    Members members_;
    Waiter waiter_;
    Layout layout_;
    std::optional<Hypercube> leaders_;
    std::optional<HostGroup> host_group_; // None in a node of one.
    std::vector<int> partners_;           // Those who may wait for us.
};

} // namespace ofishim::collective
