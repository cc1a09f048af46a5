#include "dropin/mpi/contexts.hpp"

#include "base/mutex.hpp"

#include <array>
#include <climits>
#include <cstdio>
#include <map>
#include <random>

namespace ofishim::mpi {
namespace {

ofishim_team *make_team(ofishim_context *context, const std::vector<int> &peers, uint64_t tag)
{
    const ofishim_team_options options{sizeof options,   peers.data(), peers.size(), tag,
                                       let_mpi_progress, nullptr};
    ofishim_team *team = nullptr;
    check(ofishim_team_create(context, &options, &team));
    return team;
}

struct OpenContext {
    explicit OpenContext(MPI_Comm comm) : group(comm), opening_on(comm) {}

    static int gather(void *user, const void *mine, void *all, size_t length)
    {
        const auto &self = *static_cast<OpenContext *>(user);
        if (self.everyone != nullptr)
            return static_cast<int>(ofishim_team_allgather(self.everyone, mine, all, length));
        if (length > INT_MAX) return MPI_ERR_COUNT;
        const auto count = static_cast<int>(length);
        return PMPI_Allgather(mine, count, MPI_BYTE, all, count, MPI_BYTE, self.opening_on);
    }

    Group group;
    MPI_Comm opening_on; // The program's own, which it may free once its call has returned.
    ofishim_context *context = nullptr;
    ofishim_team *everyone = nullptr;
};

Mutex contexts_mutex;
std::atomic<bool> mpi_finalized = false;

// By a name that all of a context's ranks share. Never destroyed, since exit handlers may use MPI.
std::map<uint64_t, std::unique_ptr<OpenContext>> &contexts() REQUIRES(contexts_mutex)
{
    static auto &open = *new std::map<uint64_t, std::unique_ptr<OpenContext>>;
    return open;
}

// Gives the name 0 if no context has all of `members`.
std::pair<uint64_t, ofishim_context *> find_context(const Group &members, std::vector<int> &peers)
{
    const Lock lock(contexts_mutex);
    for (const auto &[name, open] : contexts()) {
        if (open->group.find(members.handle(), peers)) return {name, open->context};
    }
    return {};
}

// Gives null if it does not open. ofishim_last_error() then has the cause.
ofishim_context *open_context(MPI_Comm comm, uint64_t name, std::vector<int> &peers)
{
    auto open = std::make_unique<OpenContext>(comm);
    ofishim_group members{sizeof members, 0, 0, OpenContext::gather, open.get()};
    PMPI_Comm_rank(comm, &members.rank);
    PMPI_Comm_size(comm, &members.size);
    ofishim_options options{};
    options.struct_size = sizeof options;
    options.group = &members;
    // Native atomics lack some of MPI's operators, and a target may be anywhere in its program.
    options.atomics_mode = OFISHIM_ATOMICS_AUTO;
    options.progress = OFISHIM_PROGRESS_THREAD;
    const ofishim_status status = ofishim_open(&options, &open->context);
    if (status == OFISHIM_ERR_SETTING) fail_library(status);
    if (status != OFISHIM_OK) return nullptr;

    open->group.find(open->group.handle(), peers);
    open->everyone = make_team(open->context, peers, 0);
    const Lock lock(contexts_mutex);
    return (contexts()[name] = std::move(open))->context;
}

uint64_t random_name()
{
    std::random_device source;
    return uint64_t{source()} << 30 | source() | 1U;
}

int forget_team(MPI_Comm /*comm*/, int /*key*/, void *team, void * /*unused*/)
{
    delete static_cast<std::shared_ptr<Team> *>(team);
    return MPI_SUCCESS;
}

int team_key()
{
    static const int key = [] {
        int made = MPI_KEYVAL_INVALID;
        check_mpi(PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, forget_team, &made, nullptr));
        return made;
    }();
    return key;
}

} // namespace

void let_mpi_progress(void * /*unused*/)
{
    constexpr int unlikely_tag = 32767;
    int found = 0;
    if (!mpi_finalized)
        PMPI_Iprobe(MPI_ANY_SOURCE, unlikely_tag, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
}

std::shared_ptr<Team> Team::of(MPI_Comm comm)
{
    std::shared_ptr<Team> *kept = nullptr;
    int found = 0;
    check_mpi(PMPI_Comm_get_attr(comm, team_key(), static_cast<void *>(&kept), &found));
    auto team = found != 0 ? *kept : std::make_shared<Team>(comm);
    if (found == 0 && (!team->threaded_ || team->context_ == nullptr))
        check_mpi(PMPI_Comm_set_attr(comm, team_key(), new std::shared_ptr<Team>(team)));
    if (team->context_ == nullptr) throw Unservable{team->refusal_};
    return team;
}

Team::Team(MPI_Comm comm) : group_(comm)
{
    int level = 0;
    PMPI_Query_thread(&level);
    PMPI_Comm_rank(comm, &rank_);
    const auto [known, context] = find_context(group_, peers_);
    // Another thread may be opening a context, which only some of the ranks have listed yet.
    constexpr uint64_t top = INT64_MAX;
    std::array<uint64_t, 4> votes{known, top - known, level == MPI_THREAD_MULTIPLE ? 1U : 0U,
                                  rank_ == 0 ? random_name() : 0};
    check_mpi(PMPI_Allreduce(MPI_IN_PLACE, votes.data(), votes.size(), MPI_INT64_T, MPI_MAX, comm));
    const auto [highest, lowest_from_top, threaded, name] = votes;
    threaded_ = threaded != 0;
    name_ = name;
    const bool agreed = known != 0 && highest == top - lowest_from_top;
    context_ = agreed ? context : open_context(comm, name, peers_);
    if (context_ != nullptr) {
        team_ = make_team(context_, peers_, name);
    } else {
        refusal_ = ofishim_last_error();
    }
}

// In the order of their names, which is the same on all ranks.
void close_contexts() noexcept
{
    mpi_finalized = true;
    const Lock lock(contexts_mutex);
    for (const auto &[name, open] : contexts()) {
        if (ofishim_close(open->context) != OFISHIM_OK)
            (void)std::fprintf(stderr, "ofishim: warning: %s\n", ofishim_last_error());
    }
    contexts().clear();
}

} // namespace ofishim::mpi
