// The ranks of a communicator, as the library knows them.
#pragma once

#include "dropin/mpi/contexts.hpp"
#include "dropin/mpi/synchronisers.hpp"

#include <map>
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

    struct Traits {
        bool owns_context; // The context of the team's name closes with it, collectively.
        bool lasts;        // It serves MPI_COMM_WORLD's windows until MPI_Finalize.
        bool threaded;     // Some member has MPI_THREAD_MULTIPLE.
        bool serves_all;   // OFISHIM_MPI is `all`.
    };
    // Use of().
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
    // Whether the MPI gets the windows that it serves faster. Between hosts there are none.
    enum class Deferral : uint8_t { off, untried, on };
    [[nodiscard]] Deferral deferral(int flavor) const noexcept
    {
        const auto found = deferrals_.find(flavor);
        return found != deferrals_.end() ? found->second : first_deferral_;
    }
    // Collective. The MPI's first attempt at a flavor decides, by a vote, so that all members
    // agree.
    void settle_deferral(int flavor, bool is_made_here)
    {
        deferrals_[flavor] = holds_anywhere(is_made_here) ? Deferral::on : Deferral::off;
    }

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
    [[nodiscard]] bool is_on_one_host() const;

    Group group_;
    int rank_ = 0;
    std::vector<int> peers_;
    std::shared_ptr<ContextUse> use_;
    ofishim_context *context_;
    ofishim_team *team_;
    uint64_t name_;
    Traits traits_;
    Deferral first_deferral_;
    std::map<int, Deferral> deferrals_; // By flavor, since an MPI may make only some.
    size_t lent_ = 0;
    std::vector<std::unique_ptr<Synchronisers>> spares_;
};

} // namespace ofishim::mpi
