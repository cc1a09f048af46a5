#include "dropin/mpi/agreement.hpp"

#include "dropin/launch.hpp"
#include "dropin/mpi/all_served.hpp"
#include "dropin/mpi/coarrays.hpp"
#include "dropin/mpi/family.hpp"
#include "dropin/mpi/hook.hpp"
#include "loader/loaded_files.hpp"

#include <array>
#include <random>
#include <sched.h>
#include <strings.h>
#include <thread>
#include <unistd.h>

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

int32_t hash_of_host()
{
    std::array<char, 256> name{};
    gethostname(name.data(), name.size() - 1);
    return low_half(std::hash<std::string_view>()(name.data()));
}

// The first and the last that this thread may run on.
std::pair<int32_t, int32_t> allowed_cores()
{
    cpu_set_t allowed;
    std::pair<int32_t, int32_t> cores{0, CPU_SETSIZE - 1};
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return cores;
    while (!CPU_ISSET(static_cast<size_t>(cores.first), &allowed)) ++cores.first;
    while (!CPU_ISSET(static_cast<size_t>(cores.second), &allowed)) --cores.second;
    return cores;
}

// Its name is 0 if there is none.
SharedContext find_covering_context(const Group &group)
{
    for (SharedContext &shared : shared_contexts(group)) {
        if (std::ranges::count(shared.peers, MPI_UNDEFINED) == 0) return std::move(shared);
    }
    return {};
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

bool has_cuda() noexcept
{
    static constinit LoadSearch driver("libcuda.so");
    return driver.finds();
}

Agreement &Agreement::of(MPI_Comm comm)
{
    Agreement *agreement = nullptr;
    int found = 0;
    check_mpi(PMPI_Comm_get_attr(comm, agreement_key(), static_cast<void *>(&agreement), &found));
    if (found != 0 && !agreement->has_lapsed()) return *agreement;
    auto made = std::make_unique<Agreement>(comm);
    check_mpi(PMPI_Comm_set_attr(comm, agreement_key(), made.get()));
    return *made.release();
}

Agreement::Agreement(MPI_Comm comm) : comm_(comm)
{
    require_all_served(comm, find_covering_context(Group(comm)).name != 0);
    agree();
}

void Agreement::agree()
{
    const Group group(comm_);
    const bool in_one_job = Group(MPI_COMM_WORLD).find(group.handle(), peers_);
    SharedContext covering = find_covering_context(group);
    int level = 0;
    int rank = 0;
    PMPI_Query_thread(&level);
    PMPI_Comm_rank(comm_, &rank);
    const uint64_t proposed = rank == 0 ? random_name() : 0;
    enum {
        threaded,
        serves_all,
        spans_jobs,
        name_high,
        name_low,
        gpus,
        awaits_turn,
        last_core,
        first_core,
        online_cores,
        pairs
    };
    // Each number comes with its negative, whose largest shows whether all ranks gave the same.
    enum { known_high = pairs, known_low = pairs + 2, host = pairs + 4, count = pairs + 6 };
    std::array<int32_t, count> most{level == MPI_THREAD_MULTIPLE ? 1 : 0,
                                    strcasecmp(setting("OFISHIM_MPI").c_str(), "all") == 0 ? 1 : 0,
                                    in_one_job ? 0 : 1, high_half(proposed), low_half(proposed)};
    most[gpus] = has_cuda() || access("/dev/nvidiactl", F_OK) == 0 ? 1 : 0;
    most[awaits_turn] = is_open_mpi() || has_given_turn() ? 0 : 1;
    const auto [first, last] = allowed_cores();
    most[first_core] = -first;
    most[last_core] = last;
    most[online_cores] = static_cast<int32_t>(sysconf(_SC_NPROCESSORS_ONLN));
    most[known_high] = high_half(covering.name);
    most[known_low] = low_half(covering.name);
    most[host] = hash_of_host();
    for (size_t pair = pairs; pair < count; pair += 2) most[pair + 1] = -most[pair];
    // All have answered. Open MPI would confuse a second nonblocking call with the later rounds of
    // the program's own MPI_Comm_idup.
    check_mpi(PMPI_Allreduce(MPI_IN_PLACE, most.data(), count, MPI_INT, MPI_MAX, comm_));
    const auto is_shared = [&](size_t pair) { return most[pair] == -most[pair + 1]; };
    threaded_ = most[threaded] != 0;
    may_use_gpus_ = most[gpus] != 0;
    spans_hosts_ = !is_shared(host);
    const int32_t cores = std::min(most[last_core] + most[first_core] + 1, most[online_cores]);
    naps_in_votes_ = std::ssize(group.ranks()) > cores && !spans_hosts_ && !is_open_mpi();
    spans_jobs_ = most[spans_jobs] != 0;
    const bool may_defer = most[serves_all] == 0 &&
                           (!spans_hosts_ || (most[awaits_turn] != 0 && defers_between_hosts()));
    first_deferral_ = may_defer ? Deferral::untried : Deferral::off;
    next_name_ =
        static_cast<uint64_t>(most[name_high]) << low_bits | static_cast<uint64_t>(most[name_low]);
    // Another thread may be opening a context, which only some of the ranks have listed yet.
    if (covering.name != 0 && is_shared(known_high) && is_shared(known_low)) {
        use_ = covering.use;
        peers_ = std::move(covering.peers);
    } else {
        peers_ = group.ranks();
    }
}

bool Agreement::defers_between_hosts() const
{
    enum : int32_t { has_turns, lacks_turns, needs_our_gets };
    int32_t verdict = has_turns;
    if (!gives_turns()) {
        look_for_opencoarrays();
        verdict = gets_must_block ? needs_our_gets : lacks_turns;
    }
    check_mpi(PMPI_Allreduce(MPI_IN_PLACE, &verdict, 1, MPI_INT, MPI_MAX, comm_));
    return verdict == lacks_turns;
}

std::shared_ptr<Team> Agreement::team()
{
    const bool follows_deferral = std::exchange(last_window_, Maker::ofishim) == Maker::mpi;
    if (next_) return std::exchange(next_, nullptr);
    if (std::shared_ptr<Team> current = current_.lock()) return current;
    // Another communicator may have opened a context for these ranks since.
    if (follows_deferral && !use_) agree();
    const uint64_t name = next_name_++;
    std::shared_ptr<ContextUse> use = use_;
    if (!use && refusal_.empty()) {
        int world_size = 0;
        PMPI_Comm_size(MPI_COMM_WORLD, &world_size);
        const bool lasts = threaded_ || std::ssize(peers_) == world_size;
        if (!spans_jobs_) close_unused_contexts(Group(comm_), true);
        use = open_context(comm_, name,
                           spans_jobs_ ? Sharing::none
                           : lasts     ? Sharing::for_good
                                       : Sharing::while_used);
        if (!use) refusal_ = ofishim_last_error();
    }
    if (!use) throw Unservable{refusal_};
    if (!spans_jobs_) use_ = use;
    const Team::Traits traits{spans_jobs_, comm_ == MPI_COMM_WORLD && !threaded_, threaded_};
    auto team = std::make_shared<Team>(comm_, std::move(use), peers_, name, traits);
    if (!threaded_) current_ = team;
    if (!threaded_ && !spans_jobs_) kept_ = team;
    return team;
}

int32_t Agreement::largest(int32_t own)
{
    // A team notices a lost rank, but its thread would then disturb the MPI's own window.
    if (last_window_ == Maker::ofishim) {
        if (use_ && !next_) next_ = team();
        if (const std::shared_ptr<Team> voters = next_ ? next_ : current_.lock())
            return voters->largest(own);
    }
    if (!naps_in_votes_) {
        check_mpi(PMPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_INT, MPI_MAX, comm_));
        return own;
    }
    constexpr unsigned spins = 50;
    MPI_Request vote = MPI_REQUEST_NULL;
    check_mpi(PMPI_Iallreduce(MPI_IN_PLACE, &own, 1, MPI_INT, MPI_MAX, comm_, &vote));
    int done = 0;
    for (unsigned tries = 0; done == 0; ++tries) {
        if (tries > spins) std::this_thread::sleep_for(std::chrono::microseconds(20));
        check_mpi(PMPI_Test(&vote, &done, MPI_STATUS_IGNORE));
    }
    return own;
}

} // namespace ofishim::mpi
