#include "dropin/armci/core/group.hpp"

#include "dropin/armci/core/agreement.hpp"
#include "dropin/armci/core/failure.hpp"
#include "dropin/armci/core/tree_gather.hpp"
#include "dropin/armci/core/waiting.hpp"
#include "dropin/mpi_group.hpp"

#include <algorithm>
#include <cstring>
#include <random>
#include <set>

namespace ofishim::armci {
namespace {

thread_local bool has_met = false;

void check_group_call(int code)
{
    check_mpi(code, "form a group");
}

using Ranks = MpiGroup<check_group_call>;

bool has_fenced_outsiders()
{
    return state.holds != nullptr && state.holds->has_fences();
}

std::vector<int> members_in_domain(const Group &group, int domain_size)
{
    const int domain = group.world_rank(group.rank()) / domain_size;
    std::vector<int> chosen = group.members();
    std::erase_if(chosen, [&](int member) { return member / domain_size != domain; });
    return chosen;
}

std::vector<int> first_of_each_domain(const Group &group, int domain_size)
{
    std::set<int> domains;
    std::vector<int> chosen;
    for (const int member : group.members()) {
        if (domains.insert(member / domain_size).second) chosen.push_back(member);
    }
    return chosen;
}

} // namespace

Group::Group(std::shared_ptr<const Job> job, std::vector<int> members)
    : job_(std::move(job)), members_(std::move(members))
{
    rank_ = find(Place(job_->control).rank);
}

Group::~Group()
{
    if (job_->context != nullptr) ofishim_team_free(team_);
    if (comm_ != MPI_COMM_NULL) MPI_Comm_free(&comm_);
}

void Group::form_team()
{
    if (rank_ == outside || job_->context == nullptr) return;
    ofishim_team_options options{};
    options.struct_size = sizeof options;
    options.peers = members_.data();
    options.peer_count = members_.size();
    const MpiProgress::Turn turn(mpi_progress());
    serve_peers();
    check_step(ofishim_team_create(job_->context, &options, &team_), "in the creation of a group");
    name_calls();
}

// A group numbers its collective calls from a random start, so that no two groups share a number.
void Group::name_calls()
{
    if (state.holds == nullptr) return;
    std::vector<int> sorted = members_;
    std::ranges::sort(sorted);
    calls_.members = std::make_shared<const std::vector<int>>(std::move(sorted));
    if (rank_ == 0) {
        std::random_device source;
        calls_.name = uint64_t{source()} << 31 ^ source();
    }
    check_step(ofishim_team_broadcast(team_, &calls_.name, sizeof calls_.name, 0),
               "in the creation of a group");
}

Group::Call::Call(const Group &group) : group_(group), turn_(group.mpi_progress())
{
    group.require_member();
    if (state.holds != nullptr) state.holds->enter(group.calls_);
}

Group::Call::~Call()
{
    if (state.holds != nullptr) state.holds->leave(group_.calls_);
}

void Group::Call::flush(const char *what) const
{
    if (!has_fenced_outsiders()) return check(ofishim_flush_all(state.context), what);
    for (const int member : group_.members_) check(ofishim_flush_peer(state.context, member), what);
}

void Group::Call::synchronise() const
{
    if (!has_fenced_outsiders()) return check_step(ofishim_team_sync(group_.team_), "in a barrier");
    flush("a barrier");
    check_step(ofishim_team_barrier(group_.team_), "in a barrier");
}

std::shared_ptr<Group> Group::create(std::shared_ptr<const Job> job, std::vector<int> members)
{
    const MPI_Comm world = job->control;
    ofishim_context *context = job->context;
    auto group = std::make_shared<Group>(std::move(job), std::move(members));
    if (group->rank_ == outside) return group;
    group->form_team();
    const Call call(*group);
    const PeerGuard guard(context, group->next_member(), "creating a group");
    check_mpi(MPI_Comm_create_group(world, Ranks(Ranks(world), group->members_).handle(), 0,
                                    &group->comm_),
              "create a communicator for a group");
    return group;
}

std::shared_ptr<Group> Group::adopt(std::shared_ptr<const Job> job, MPI_Comm comm)
{
    std::vector<int> members;
    if (comm != MPI_COMM_NULL) Ranks(job->control).find(Ranks(comm).handle(), members);
    auto group = std::make_shared<Group>(std::move(job), std::move(members));
    group->comm_ = comm;
    group->form_team();
    return group;
}

int Group::world_rank(int rank) const
{
    if (rank < 0 || rank >= size()) fail("rank %d is not in a group of %d", rank, size());
    return members_[static_cast<size_t>(rank)];
}

int Group::find(int world_rank) const
{
    const auto found = std::find(members_.begin(), members_.end(), world_rank);
    return found == members_.end() ? outside : static_cast<int>(found - members_.begin());
}

int Group::rank_of(int world_rank) const
{
    const int rank = find(world_rank);
    if (rank == outside) fail("rank %d is not a member of the group", world_rank);
    return rank;
}

void Group::require_member() const
{
    if (rank_ == outside) fail("a collective call names a group that this rank is not a member of");
}

ofishim_team *Group::team() const
{
    require_member();
    return team_;
}

void Group::gather(const void *mine, void *all, size_t length) const
{
    if (team() != nullptr) {
        return check_step(ofishim_team_allgather(team_, mine, all, length),
                          "in an exchange between all ranks of a group");
    }
    gather_over_tree(comm_, mine, all, length);
}

ofishim_group Group::for_ofishim()
{
    require_member();
    const auto allgather = [](void *group, const void *mine, void *all, size_t length) {
        const auto &self = *static_cast<const Group *>(group);
        if (!has_met) self.gather(mine, all, length);
        for (size_t member = 0; has_met && member < self.members_.size(); ++member)
            std::memcpy(static_cast<std::byte *>(all) + member * length, mine, length);
        return 0;
    };
    return {sizeof(ofishim_group), rank_, size(), allgather, this};
}

ofishim_status Group::having_met(const std::function<ofishim_status()> &call)
{
    has_met = true;
    const ofishim_status status = call();
    has_met = false;
    return status;
}

Group &Group::narrowed(Scope scope, int domain_size)
{
    require_member();
    if (scope == Scope::all || (scope == Scope::masters && domain_size == 1)) return *this;
    std::shared_ptr<Group> &part = scope == Scope::domain ? domain_ : masters_;
    if (!part) {
        part = create(job_, scope == Scope::domain ? members_in_domain(*this, domain_size)
                                                   : first_of_each_domain(*this, domain_size));
    }
    return *part;
}

} // namespace ofishim::armci
