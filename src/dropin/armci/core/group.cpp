#include "dropin/armci/core/group.hpp"

#include "dropin/armci/core/failure.hpp"
#include "dropin/armci/core/waiting.hpp"

#include <algorithm>
#include <numeric>

namespace ofishim::armci {
namespace {

class MpiGroup {
public:
    explicit MpiGroup(MPI_Comm comm) { check_mpi(MPI_Comm_group(comm, &handle_), "list ranks"); }
    MpiGroup(const MpiGroup &parent, const std::vector<int> &ranks)
    {
        check_mpi(MPI_Group_incl(parent, static_cast<int>(ranks.size()), ranks.data(), &handle_),
                  "form a group");
    }
    MpiGroup(const MpiGroup &) = delete;
    MpiGroup &operator=(const MpiGroup &) = delete;
    ~MpiGroup() { MPI_Group_free(&handle_); }
    operator MPI_Group() const { return handle_; } // NOLINT(google-explicit-constructor)

private:
    MPI_Group handle_ = MPI_GROUP_NULL;
};

int gather_for_ofishim(void *group, const void *mine, void *all, size_t length)
{
    static_cast<const Group *>(group)->gather(mine, all, length);
    return 0;
}

std::vector<int> members_in_domain(const Group &group, int domain_size)
{
    const int domain = group.world_rank(group.rank()) / domain_size;
    std::vector<int> chosen;
    for (const int member : group.members()) {
        if (member / domain_size == domain) chosen.push_back(member);
    }
    return chosen;
}

std::vector<int> first_of_each_domain(const Group &group, int domain_size)
{
    const int highest = *std::max_element(group.members().begin(), group.members().end());
    std::vector<bool> seen(static_cast<size_t>(highest / domain_size) + 1);
    std::vector<int> chosen;
    for (const int member : group.members()) {
        const auto domain = static_cast<size_t>(member / domain_size);
        if (!seen[domain]) chosen.push_back(member);
        seen[domain] = true;
    }
    return chosen;
}

} // namespace

Group::Group(MPI_Comm comm, std::vector<int> members) : comm_(comm), members_(std::move(members))
{
    if (comm_ != MPI_COMM_NULL) MPI_Comm_rank(comm_, &rank_);
}

Group::~Group()
{
    if (comm_ != MPI_COMM_NULL) MPI_Comm_free(&comm_);
}

std::shared_ptr<Group> Group::create(MPI_Comm world, std::vector<int> members)
{
    int me = 0;
    MPI_Comm_rank(world, &me);
    MPI_Comm comm = MPI_COMM_NULL;
    if (std::find(members.begin(), members.end(), me) != members.end()) {
        check_mpi(MPI_Comm_create_group(world, MpiGroup(MpiGroup(world), members), 0, &comm),
                  "create a communicator for a group");
    }
    return std::make_shared<Group>(comm, std::move(members));
}

std::shared_ptr<Group> Group::adopt(MPI_Comm world, MPI_Comm comm)
{
    if (comm == MPI_COMM_NULL) return std::make_shared<Group>(comm, std::vector<int>{});
    int size = 0;
    MPI_Comm_size(comm, &size);
    std::vector<int> ranks(static_cast<size_t>(size));
    std::iota(ranks.begin(), ranks.end(), 0);
    std::vector<int> members(ranks.size());
    check_mpi(MPI_Group_translate_ranks(MpiGroup(comm), size, ranks.data(), MpiGroup(world),
                                        members.data()),
              "translate ranks");
    return std::make_shared<Group>(comm, std::move(members));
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

MPI_Comm Group::collective() const
{
    if (rank_ == outside) fail("a collective call names a group that this rank is not a member of");
    return comm_;
}

void Group::gather(const void *mine, void *all, size_t length) const
{
    const int bytes = static_cast<int>(length);
    MPI_Request request = MPI_REQUEST_NULL;
    check_mpi(MPI_Iallgather(mine, bytes, MPI_BYTE, all, bytes, MPI_BYTE, collective(), &request),
              "start an all-gather");
    wait_for(request);
}

ofishim_group Group::for_ofishim()
{
    (void)collective();
    return {sizeof(ofishim_group), rank_, size(), gather_for_ofishim, this};
}

Group &Group::narrowed(Scope scope, int domain_size, MPI_Comm world)
{
    (void)collective();
    if (scope == Scope::all || (scope == Scope::masters && domain_size == 1)) return *this;
    std::shared_ptr<Group> &part = scope == Scope::domain ? domain_ : masters_;
    if (!part) {
        part = create(world, scope == Scope::domain ? members_in_domain(*this, domain_size)
                                                    : first_of_each_domain(*this, domain_size));
    }
    return *part;
}

} // namespace ofishim::armci
