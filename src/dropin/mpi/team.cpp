#include "dropin/mpi/team.hpp"

namespace ofishim::mpi {

Team::Team(MPI_Comm comm, std::shared_ptr<ContextUse> use, std::vector<int> peers, uint64_t name,
           Traits traits)
    : group_(comm), peers_(std::move(peers)), use_(std::move(use)), context_(use_->context),
      team_(make_team(context_, peers_, name)), name_(name), traits_(traits)
{
    PMPI_Comm_rank(comm, &rank_);
}

Team::~Team()
{
    if (use_->context != nullptr) ofishim_team_free(team_);
    if (traits_.owns_context) close_context(name_);
}

int32_t Team::largest(int32_t own) const
{
    check(ofishim_team_reduce(team_, &own, &own, 1, OFISHIM_INT32, OFISHIM_OP_MAX));
    return own;
}

std::unique_ptr<Synchronisers> Team::lend_synchronisers(bool spoilt)
{
    std::unique_ptr<Synchronisers> lent;
    if (!spares_.empty()) {
        lent = std::move(spares_.back());
        spares_.pop_back();
    }
    if (spoilt) std::exchange(lent, nullptr)->free();
    if (!lent) lent = std::make_unique<Synchronisers>(context_, team_);
    ++lent_;
    ++use_->windows;
    if (peers_.size() == use_->size) ++use_->windows_of_all;
    return lent;
}

// Only freeing a window is sure to be collective, so the spares go with the team's last one.
void Team::take_back(std::unique_ptr<Synchronisers> returned)
{
    constexpr size_t most_spares = 16;
    --use_->windows;
    if (peers_.size() == use_->size) --use_->windows_of_all;
    const size_t room = --lent_ == 0 && !traits_.lasts ? 0 : most_spares;
    if (spares_.size() < room) return spares_.push_back(std::move(returned));
    returned->free();
    if (room != 0) return;
    for (const auto &spare : std::exchange(spares_, {})) spare->free();
}

} // namespace ofishim::mpi
