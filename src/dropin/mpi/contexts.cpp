#include "dropin/mpi/contexts.hpp"

#include "base/mutex.hpp"
#include "dropin/mpi/hook.hpp"
#include "dropin/mpi/progress.hpp"

#include <climits>
#include <cstdio>
#include <map>
#include <memory>

namespace ofishim::mpi {
namespace {

struct OpenContext {
    OpenContext(MPI_Comm comm, Sharing how) : group(comm), opening_on(comm), sharing(how) {}

    static int gather(void *user, const void *mine, void *all, size_t length)
    {
        const auto &self = *static_cast<OpenContext *>(user);
        if (self.everyone != nullptr)
            return static_cast<int>(ofishim_team_allgather(self.everyone, mine, all, length));
        if (length > INT_MAX) return MPI_ERR_COUNT;
        const auto count = static_cast<int>(length);
        return PMPI_Allgather(mine, count, MPI_BYTE, all, count, MPI_BYTE, self.opening_on);
    }

    void close() const noexcept
    {
        if (ofishim_close(std::exchange(use->context, nullptr)) != OFISHIM_OK)
            (void)std::fprintf(stderr, "ofishim: warning: %s\n", ofishim_last_error());
    }

    Group group;
    MPI_Comm opening_on; // The program's own, which it may free once its call has returned.
    Sharing sharing;
    std::shared_ptr<ContextUse> use = std::make_shared<ContextUse>();
    ofishim_team *everyone = nullptr;
    bool is_reopened = false;
};

Mutex contexts_mutex;

// By name. Never destroyed, since exit handlers may use MPI.
std::map<uint64_t, std::unique_ptr<OpenContext>> &contexts() REQUIRES(contexts_mutex)
{
    static auto &open = *new std::map<uint64_t, std::unique_ptr<OpenContext>>;
    return open;
}

bool covers(const Group &group, const Group &part)
{
    std::vector<int> ranks;
    return group.find(part.handle(), ranks);
}

// Counts the contexts that this set of ranks has had.
size_t count_opening(const Group &group) REQUIRES(contexts_mutex)
{
    static std::map<size_t, size_t> openings;
    std::vector<int> ranks;
    Group(MPI_COMM_WORLD).find(group.handle(), ranks);
    std::ranges::sort(ranks);
    const std::string_view bytes(reinterpret_cast<char *>(ranks.data()),
                                 ranks.size() * sizeof(int));
    return ++openings[std::hash<std::string_view>()(bytes)];
}

// Two serve a program that takes turns between rows and columns. One that has come back stays too.
bool is_worth_keeping(const OpenContext &idle) REQUIRES(contexts_mutex)
{
    constexpr size_t most_idle = 2;
    constexpr size_t most_if_reopened = 8;
    size_t idle_count = 0;
    for (const auto &[name, other] : contexts()) {
        if (other->sharing == Sharing::none) continue;
        if (other.get() != &idle && covers(other->group, idle.group)) return false;
        if (other->sharing == Sharing::while_used && other->use->windows == 0) ++idle_count;
    }
    return idle_count <= (idle.is_reopened ? most_if_reopened : most_idle);
}

bool is_closable(const OpenContext &open)
{
    return open.sharing == Sharing::while_used && open.use->windows_of_all == 0;
}

} // namespace

bool has_closable_contexts()
{
    const Lock lock(contexts_mutex);
    return std::ranges::any_of(contexts(),
                               [](const auto &entry) { return is_closable(*entry.second); });
}

void close_unused_contexts(const Group &members, bool are_replaced)
{
    enum : int32_t { may_stay, should_close, is_in_use };
    for (uint64_t name = 0;;) {
        ofishim_team *everyone = nullptr;
        int32_t verdict = may_stay;
        {
            const Lock lock(contexts_mutex);
            const auto next = std::find_if(
                contexts().upper_bound(name), contexts().end(), [&](const auto &entry) {
                    return is_closable(*entry.second) && covers(members, entry.second->group);
                });
            if (next == contexts().end()) return;
            const OpenContext &open = *next->second;
            name = next->first;
            everyone = open.everyone;
            if (open.use->windows != 0)
                verdict = is_in_use;
            else if (are_replaced || !is_worth_keeping(open))
                verdict = should_close;
        }
        check(ofishim_team_reduce(everyone, &verdict, &verdict, 1, OFISHIM_INT32, OFISHIM_OP_MAX));
        if (verdict == should_close) close_context(name);
    }
}

std::vector<SharedContext> shared_contexts(const Group &members)
{
    std::vector<SharedContext> found;
    const Lock lock(contexts_mutex);
    for (const Sharing sharing : {Sharing::for_good, Sharing::while_used}) {
        for (const auto &[name, open] : contexts()) {
            if (open->sharing != sharing) continue;
            found.push_back({name, open->use, {}});
            open->group.find(members.handle(), found.back().peers);
        }
    }
    return found;
}

std::shared_ptr<ContextUse> open_context(MPI_Comm comm, uint64_t name, Sharing sharing)
{
    auto open = std::make_unique<OpenContext>(comm, sharing);
    ofishim_group members{sizeof members, 0, 0, OpenContext::gather, open.get()};
    PMPI_Comm_rank(comm, &members.rank);
    PMPI_Comm_size(comm, &members.size);
    ofishim_options options{};
    options.struct_size = sizeof options;
    options.group = &members;
    // Native atomics lack some of MPI's operators, and a target may be anywhere in its program.
    options.atomics_mode = OFISHIM_ATOMICS_AUTO;
    options.progress = OFISHIM_PROGRESS_THREAD;
    ofishim_context *&context = open->use->context;
    const ofishim_status status = ofishim_open(&options, &context);
    if (status == OFISHIM_ERR_SETTING) fail_library(status);
    if (status != OFISHIM_OK) return nullptr;

    check(ofishim_while_waiting(context, let_mpi_progress, nullptr));
    open->everyone = make_team(context, open->group.ranks(), 0);
    // A context can leave the hook only while no other thread may be in the MPI.
    int level = 0;
    PMPI_Query_thread(&level);
    if (sharing != Sharing::none || level != MPI_THREAD_MULTIPLE) serve_from_hook(context);
    const Lock lock(contexts_mutex);
    open->is_reopened = sharing == Sharing::while_used && count_opening(open->group) > 1;
    open->use->size = open->group.ranks().size();
    return (contexts()[name] = std::move(open))->use;
}

void close_context(uint64_t name) noexcept
{
    const auto entry = [&] {
        const Lock lock(contexts_mutex);
        return contexts().extract(name);
    }();
    if (!entry) return;
    stop_serving_from_hook(entry.mapped()->use->context);
    entry.mapped()->close();
}

// In the order of their names, which is the same on all ranks.
void close_contexts() noexcept
{
    const Lock lock(contexts_mutex);
    for (const auto &[name, open] : contexts()) {
        (void)ofishim_while_waiting(open->use->context, nullptr, nullptr);
        open->close();
    }
    contexts().clear();
}

ofishim_team *make_team(ofishim_context *context, const std::vector<int> &peers, uint64_t tag)
{
    const ofishim_team_options options{sizeof options, peers.data(), peers.size(), tag, {}, {}};
    ofishim_team *team = nullptr;
    check(ofishim_team_create(context, &options, &team));
    return team;
}

} // namespace ofishim::mpi
