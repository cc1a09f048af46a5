// The ranks of a communicator, as the library knows them.
#pragma once

#include "dropin/mpi/contexts.hpp"
#include "dropin/mpi/synchronisers.hpp"

#include <memory>
#include <string>

namespace ofishim::mpi {

// Thrown on all of a communicator's ranks alike, whose window then goes to the MPI.
struct Unservable {
    std::string cause;
};

class Team {
public:
    struct Traits {
        bool owns_context; // The context of the team's name closes with it, collectively.
        bool lasts;        // It serves MPI_COMM_WORLD's windows until MPI_Finalize.
        bool threaded;     // Some member has MPI_THREAD_MULTIPLE.
    };
    // Use Agreement::team().
    Team(MPI_Comm comm, std::shared_ptr<ContextUse> use, std::vector<int> peers, uint64_t name,
         Traits traits);
    ~Team();

    [[nodiscard]] ofishim_context *context() const noexcept { return context_; }
    [[nodiscard]] ofishim_team *handle() const noexcept { return team_; }
    [[nodiscard]] const Group &group() const noexcept { return group_; }
    [[nodiscard]] int rank() const noexcept { return rank_; }
    [[nodiscard]] size_t size() const noexcept { return peers_.size(); }
    [[nodiscard]] int peer(int rank) const { return peers_[static_cast<size_t>(rank)]; }
    [[nodiscard]] bool is_threaded() const noexcept { return traits_.threaded; }
    [[nodiscard]] bool has_spoilt_spare() const noexcept
    {
        return !spares_.empty() && spares_.back()->is_spoilt();
    }

    // The rest are collective.
    [[nodiscard]] int32_t largest(int32_t own) const;
    [[nodiscard]] bool holds_anywhere(bool here) const { return largest(here ? 1 : 0) != 0; }
    // For a new window, once the members know whether any of them has a spoilt spare.
    std::unique_ptr<Synchronisers> lend_synchronisers(bool spoilt);
    void take_back(std::unique_ptr<Synchronisers> returned);

private:
    Group group_;
    int rank_ = 0;
    std::vector<int> peers_;
    std::shared_ptr<ContextUse> use_;
    ofishim_context *context_;
    ofishim_team *team_;
    uint64_t name_;
    Traits traits_;
    size_t lent_ = 0;
    std::vector<std::unique_ptr<Synchronisers>> spares_;
};

} // namespace ofishim::mpi
