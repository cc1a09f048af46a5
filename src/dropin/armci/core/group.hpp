// A list of ranks, with the communicator that its members share.
#pragma once

#include <ofishim/context.h>

#include <memory>
#include <mpi.h>
#include <vector>

namespace ofishim::armci {

enum class Scope { all, domain, masters };

class Group {
public:
    static constexpr int outside = -1;

    // Owns `comm`, which is null on a rank that is not among the world ranks `members`.
    Group(MPI_Comm comm, std::vector<int> members);
    Group(const Group &) = delete;
    Group &operator=(const Group &) = delete;
    ~Group();

    // Collective over the members alone. `world` is a communicator that carries no messages.
    static std::shared_ptr<Group> create(MPI_Comm world, std::vector<int> members);
    // Takes over a communicator of ranks of `world`, or a null one.
    static std::shared_ptr<Group> adopt(MPI_Comm world, MPI_Comm comm);

    [[nodiscard]] MPI_Comm comm() const { return comm_; }
    [[nodiscard]] int rank() const { return rank_; }
    [[nodiscard]] int size() const { return static_cast<int>(members_.size()); }
    [[nodiscard]] const std::vector<int> &members() const { return members_; }

    [[nodiscard]] int world_rank(int rank) const;
    // The place of a world rank in the group, or `outside`.
    [[nodiscard]] int find(int world_rank) const;
    // The same, for a rank that has to be a member.
    [[nodiscard]] int rank_of(int world_rank) const;

    // The communicator for a collective, which only a member may start.
    [[nodiscard]] MPI_Comm collective() const;
    void gather(const void *mine, void *all, size_t length) const;
    // Valid as long as this object.
    [[nodiscard]] ofishim_group for_ofishim();

    // The members within `scope`, where a domain is `domain_size` consecutive world ranks. The
    // first use of a scope is collective over them.
    Group &narrowed(Scope scope, int domain_size, MPI_Comm world);

private:
    MPI_Comm comm_;
    int rank_ = outside;
    std::vector<int> members_;
    std::shared_ptr<Group> domain_;
    std::shared_ptr<Group> masters_;
};

} // namespace ofishim::armci
