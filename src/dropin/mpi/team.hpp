// The ranks of a communicator, as the library knows them.
#pragma once

#include "dropin/mpi/contexts.hpp"

#include <memory>
#include <string>

namespace ofishim::mpi {

// Thrown on all of a communicator's ranks alike, whose window then goes to the MPI.
struct Unservable {
    std::string cause;
};

class Team {
public:
    // Collective. A communicator's windows share one, unless threads might use it at once.
    static std::shared_ptr<Team> of(MPI_Comm comm);

    // Use of(). With `owns_context`, the context of that `name` closes with the team, collectively.
    Team(MPI_Comm comm, ofishim_context *context, std::vector<int> peers, uint64_t name,
         bool owns_context);
    ~Team();

    [[nodiscard]] ofishim_context *context() const noexcept { return context_; }
    [[nodiscard]] ofishim_team *handle() const noexcept { return team_; }
    [[nodiscard]] const Group &group() const noexcept { return group_; }
    [[nodiscard]] int rank() const noexcept { return rank_; }
    [[nodiscard]] size_t size() const noexcept { return peers_.size(); }
    [[nodiscard]] int peer(int rank) const { return peers_[static_cast<size_t>(rank)]; }
    // The same on all members, and different each time.
    uint64_t next_name() noexcept { return name_ + names_taken_++; }

private:
    Group group_;
    int rank_ = 0;
    std::vector<int> peers_;
    ofishim_context *context_;
    ofishim_team *team_;
    uint64_t name_;
    uint64_t names_taken_ = 0;
    bool owns_context_;
};

} // namespace ofishim::mpi
