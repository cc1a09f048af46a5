// The library's contexts behind the windows. Only a window's own ranks are known to be making a
// call, so a context is opened among those, and later serves any subset of them.
#pragma once

#include "dropin/mpi/group.hpp"

#include <ofishim/collective.h>

#include <memory>
#include <string>

namespace ofishim::mpi {

// Lets the MPI move its messages, on which the rank that we wait for may depend.
void let_mpi_progress(void *unused = nullptr);

// Thrown on all of a communicator's ranks alike, whose window then goes to the MPI.
struct Unservable {
    std::string cause;
};

// The ranks of a communicator, as the library knows them.
class Team {
public:
    // Collective. A communicator's windows share one, unless threads might use it at once.
    static std::shared_ptr<Team> of(MPI_Comm comm);

    explicit Team(MPI_Comm comm); // Use of().
    Team(const Team &) = delete;
    Team &operator=(const Team &) = delete;
    ~Team() { ofishim_team_free(team_); }

    [[nodiscard]] ofishim_context *context() const noexcept { return context_; }
    [[nodiscard]] ofishim_team *handle() const noexcept { return team_; }
    [[nodiscard]] const Group &group() const noexcept { return group_; }
    [[nodiscard]] int rank() const noexcept { return rank_; }
    [[nodiscard]] size_t size() const noexcept { return peers_.size(); }
    [[nodiscard]] int peer(int rank) const { return peers_[static_cast<size_t>(rank)]; }
    // The same on all members, and different each time.
    uint64_t next_name() noexcept { return name_++; }

private:
    Group group_;
    int rank_ = 0;
    std::vector<int> peers_;
    ofishim_context *context_ = nullptr;
    ofishim_team *team_ = nullptr;
    uint64_t name_ = 0;
    bool threaded_ = false;
    std::string refusal_; // Why no context opened.
};

// Collective over each context's ranks. It needs no MPI.
void close_contexts() noexcept;

} // namespace ofishim::mpi
