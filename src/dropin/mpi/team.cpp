#include "dropin/mpi/team.hpp"

#include "dropin/launch.hpp"
#include "dropin/mpi/all_served.hpp"

#include <ofishim/peer.h>

#include <array>
#include <random>
#include <strings.h>

namespace ofishim::mpi {
namespace {

// A name has 61 bits, and is voted on in two halves.
constexpr unsigned low_bits = 30;
int32_t high_half(uint64_t name)
{
    return static_cast<int32_t>(name >> low_bits);
}
int32_t low_half(uint64_t name)
{
    return static_cast<int32_t>(name & ((1U << low_bits) - 1));
}

uint64_t random_name()
{
    std::random_device source;
    return uint64_t{source() >> 1} << low_bits | source() >> 2 | 1U;
}

// What the ranks of a communicator agree on at its first window. It is kept as an attribute.
class Agreement {
public:
    explicit Agreement(MPI_Comm comm);
    std::shared_ptr<Team> team(MPI_Comm comm);
    // Its context has been closed, which all of the communicator's ranks did together.
    [[nodiscard]] bool has_lapsed() const noexcept { return use_ && use_->context == nullptr; }

private:
    uint64_t next_name_ = 0;
    bool threaded_ = false;
    bool serves_all_ = false;
    // Ranks of different MPI_COMM_WORLDs may disconnect and end at different times, so their
    // context must close with their last window.
    bool spans_jobs_ = false;
    std::shared_ptr<ContextUse> use_; // Of a context that serves subsets.
    std::vector<int> peers_;
    std::string refusal_; // Why no context opened.
    std::weak_ptr<Team> current_;
    std::shared_ptr<Team> kept_; // For the next window.
};

Agreement::Agreement(MPI_Comm comm)
{
    const Group group(comm);
    const bool in_one_job = Group(MPI_COMM_WORLD).find(group.handle(), peers_);
    std::vector<SharedContext> contexts = shared_contexts(group);
    const auto covering = std::ranges::find_if(contexts, [](const SharedContext &shared) {
        return std::ranges::count(shared.peers, MPI_UNDEFINED) == 0;
    });
    const uint64_t known = covering != contexts.end() ? covering->name : 0;
    require_all_served(comm, known != 0);

    int level = 0;
    int rank = 0;
    PMPI_Query_thread(&level);
    PMPI_Comm_rank(comm, &rank);
    const uint64_t proposed = rank == 0 ? random_name() : 0;
    enum {
        threaded,
        serves_all,
        spans_jobs,
        name_high,
        name_low,
        most_high,
        most_low,
        least_high,
        least_low
    };
    std::array<int32_t, 9> most{level == MPI_THREAD_MULTIPLE ? 1 : 0,
                                strcasecmp(setting("OFISHIM_MPI").c_str(), "all") == 0 ? 1 : 0,
                                in_one_job ? 0 : 1,
                                high_half(proposed),
                                low_half(proposed),
                                high_half(known),
                                low_half(known),
                                -high_half(known),
                                -low_half(known)};
    // All have just answered. Open MPI would confuse a second nonblocking call with the later
    // rounds of the program's own MPI_Comm_idup.
    check_mpi(PMPI_Allreduce(MPI_IN_PLACE, most.data(), most.size(), MPI_INT, MPI_MAX, comm));
    threaded_ = most[threaded] != 0;
    serves_all_ = most[serves_all] != 0;
    spans_jobs_ = most[spans_jobs] != 0;
    next_name_ =
        static_cast<uint64_t>(most[name_high]) << low_bits | static_cast<uint64_t>(most[name_low]);
    // Another thread may be opening a context, which only some of the ranks have listed yet.
    if (known != 0 && most[most_high] == -most[least_high] && most[most_low] == -most[least_low]) {
        use_ = covering->use;
        peers_ = std::move(covering->peers);
    } else {
        peers_ = group.ranks();
    }
}

std::shared_ptr<Team> Agreement::team(MPI_Comm comm)
{
    if (std::shared_ptr<Team> current = current_.lock()) return current;
    const uint64_t name = next_name_++;
    std::shared_ptr<ContextUse> use = use_;
    if (!use && refusal_.empty()) {
        int world_size = 0;
        PMPI_Comm_size(MPI_COMM_WORLD, &world_size);
        const bool lasts = threaded_ || std::ssize(peers_) == world_size;
        if (!spans_jobs_) close_unused_contexts(Group(comm), true);
        use = open_context(comm, name,
                           spans_jobs_ ? Sharing::none
                           : lasts     ? Sharing::for_good
                                       : Sharing::while_used);
        if (!use) refusal_ = ofishim_last_error();
    }
    if (!use) throw Unservable{refusal_};
    if (!spans_jobs_) use_ = use;
    const Team::Traits traits{spans_jobs_, comm == MPI_COMM_WORLD && !threaded_, threaded_,
                              serves_all_};
    auto team = std::make_shared<Team>(comm, std::move(use), peers_, name, traits);
    if (!threaded_) current_ = team;
    if (!threaded_ && !spans_jobs_) kept_ = team;
    return team;
}

int forget_agreement(MPI_Comm /*comm*/, int /*key*/, void *agreement, void * /*unused*/)
{
    delete static_cast<Agreement *>(agreement);
    return MPI_SUCCESS;
}

int agreement_key()
{
    static const int key = [] {
        int made = MPI_KEYVAL_INVALID;
        check_mpi(PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, forget_agreement, &made, nullptr));
        return made;
    }();
    return key;
}

} // namespace

std::shared_ptr<Team> Team::of(MPI_Comm comm)
{
    Agreement *agreement = nullptr;
    int found = 0;
    check_mpi(PMPI_Comm_get_attr(comm, agreement_key(), static_cast<void *>(&agreement), &found));
    if (found == 0 || agreement->has_lapsed()) {
        auto made = std::make_unique<Agreement>(comm);
        check_mpi(PMPI_Comm_set_attr(comm, agreement_key(), made.get()));
        agreement = made.release();
    }
    return agreement->team(comm);
}

Team::Team(MPI_Comm comm, std::shared_ptr<ContextUse> use, std::vector<int> peers, uint64_t name,
           Traits traits)
    : group_(comm), peers_(std::move(peers)), use_(std::move(use)), context_(use_->context),
      team_(make_team(context_, peers_, name)), name_(name), traits_(traits),
      first_deferral_(!traits.serves_all && is_on_one_host() ? Deferral::untried : Deferral::off)
{
    PMPI_Comm_rank(comm, &rank_);
}

Team::~Team()
{
    if (use_->context != nullptr) ofishim_team_free(team_);
    if (traits_.owns_context) close_context(name_);
}

bool Team::is_on_one_host() const
{
    const auto host_of = [this](int peer) {
        ofishim_peer_info info{};
        info.struct_size = sizeof info;
        check(ofishim_peer_get_info(context_, peer, &info));
        return info.host;
    };
    const int first = host_of(peers_.front());
    return std::ranges::all_of(peers_, [&](int peer) { return host_of(peer) == first; });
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
