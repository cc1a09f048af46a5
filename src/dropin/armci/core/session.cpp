#include "dropin/armci/core/session.hpp"

#include "dropin/armci/core/agreement.hpp"
#include "dropin/armci/core/all_served.hpp"
#include "dropin/armci/core/original.hpp"
#include "dropin/armci/core/waiting.hpp"
#include "dropin/launch.hpp"

#include <ofishim/peer.h>
#include <ofishim/rma.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <utility>

namespace ofishim::armci {
namespace {

// How long ARMCI_Finalize waits for the other ranks, in seconds.
constexpr double finalize_timeout = 3;

ofishim_context *open(Group &world, ofishim_progress_mode progress, int64_t timeout_ms = 0)
{
    const ofishim_group members = world.for_ofishim();
    ofishim_options options{};
    options.struct_size = sizeof options;
    options.group = &members;
    options.rma = OFISHIM_NEED_REQUIRED;
    options.atomics = OFISHIM_NEED_REQUIRED;
    options.progress = progress;
    options.timeout_ms = timeout_ms;
    ofishim_context *context = nullptr;
    check_start(ofishim_open(&options, &context));
    return context;
}

// The callers of a one-sided ARMCI wait in plain MPI, where only the thread can serve their peers.
ofishim_context *open_despite_manual(Group &world)
{
    if (world.rank() == 0) {
        (void)std::fputs("ofishim: warning: ignoring manual progress: the program's own ARMCI is "
                         "one-sided, so it needs the thread\n",
                         stderr);
    }
    return open(world, OFISHIM_PROGRESS_THREAD);
}

// Without the thread, a rank that computes is as silent as a lost one. MPI-TS would wait for it, so
// there is no timeout unless the user sets one.
ofishim_context *open_manual(Group &world)
{
    return open(world, OFISHIM_PROGRESS_MANUAL,
                setting("OFISHIM_TIMEOUT").empty() ? OFISHIM_FOREVER : 0);
}

int host_of(int rank)
{
    ofishim_peer_info info{};
    info.struct_size = sizeof info;
    check(ofishim_peer_get_info(state.context, rank, &info), "ARMCI_Init");
    return info.host;
}

} // namespace

void Session::start_mpi(int *argc, char ***argv, int thread_level)
{
    if (mpi_is_running()) return;
    int finished = 0;
    MPI_Finalized(&finished);
    if (finished != 0) fail("ARMCI cannot start after MPI_Finalize");
    int provided = 0;
    check_mpi(MPI_Init_thread(argc, argv, thread_level, &provided), "start");
}

Session *Session::start(Dialect dialect, MPI_Comm comm)
{
    if (state.session != nullptr) return state.session;
    start_mpi(nullptr, nullptr);
    if (comm == MPI_COMM_NULL) fail("ARMCI cannot start on MPI_COMM_NULL");
    warn_if_job_was_split(Place(MPI_COMM_WORLD).size);
    MPI_Comm control = require_all_served(comm, static_cast<int>(dialect));
    ProgressRanks progress_ranks =
        dialect == Dialect::comex ? ProgressRanks(control) : ProgressRanks();
    if (control == MPI_COMM_NULL) {
        progress_ranks.sleep();
        return nullptr;
    }
    // Owned by its attribute of MPI_COMM_SELF.
    return new Session(dialect, control, std::move(progress_ranks));
}

// TCGMSG's error path finalizes on one rank alone and then aborts, so this may not wait for ever.
// Yet a slow rank may still need our memory. If any rank is late, all leave the context open, and
// close it when MPI is finalized.
void Session::stop()
{
    Session *session = state.session;
    if (session == nullptr) return;
    // Without the thread, a rank that has returned serves nobody.
    const bool is_manual = state.holds != nullptr && state.holds->mode() == Holds::Mode::manual;
    if (!session->finalize_barrier(is_manual ? HUGE_VAL : finalize_timeout)) return;
    check_mpi(MPI_Comm_delete_attr(MPI_COMM_SELF, session->finalize_key_), "delete an attribute");
}

// Returns whether every rank saw all the others arrive.
bool Session::finalize_barrier(double timeout)
{
    serve_peers();
    check(ofishim_flush_all(job_->context), "ARMCI_Finalize");
    finalize_guard_.emplace(job_->context, world().next_member(), "finalizing");
    auto &[barrier, reduction] = finalize_requests_;
    check_mpi(MPI_Ibarrier(job_->control, &barrier), "start a barrier");
    const bool arrived = wait_at_most(timeout, {&barrier, 1});
    all_arrived_ = arrived ? 1 : 0;
    check_mpi(
        MPI_Iallreduce(MPI_IN_PLACE, &all_arrived_, 1, MPI_INT, MPI_MIN, job_->control, &reduction),
        "start a reduction");
    const bool agreed = arrived && wait_at_most(HUGE_VAL, {&reduction, 1}) && all_arrived_ != 0;
    state = {};
    progress_ranks_.wake();
    return agreed;
}

int Session::on_mpi_finalize(MPI_Comm /*self*/, int /*key*/, void *session, void * /*unused*/)
{
    delete static_cast<Session *>(session);
    return MPI_SUCCESS;
}

Session::Session(Dialect dialect, MPI_Comm control, ProgressRanks progress_ranks)
    : dialect_(dialect), progress_ranks_(std::move(progress_ranks)),
      job_(std::make_shared<Job>(control)), groups_(Group::adopt(job_, duplicate(control))),
      mailbox_(duplicate(control))
{
    open_context();
    state = {ofishim_address_space(job_->context), job_->context, this, holds_.get()};
    world().form_team();
    const Group::Call call(world());
    if (dialect == Dialect::comex) {
        domain_size_ = find_domain_size();
        notifier_ = std::make_unique<Notifier>(rank(), size());
    }
    check_mpi(
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_mpi_finalize, &finalize_key_, nullptr),
        "create an attribute");
    check_mpi(MPI_Comm_set_attr(MPI_COMM_SELF, finalize_key_, this), "set an attribute");
}

Session::~Session()
{
    if (state.session == this) finalize_barrier(HUGE_VAL);
    wait_until(job_->context, HUGE_VAL, [this] { return are_complete(finalize_requests_); });
    finalize_guard_.reset();
    check_step(ofishim_close(std::exchange(job_->context, nullptr)), "ARMCI_Finalize");
    MPI_Comm_free(&job_->control);
    MPI_Comm_free_keyval(&finalize_key_);
}

// Rank 0 alone looks for the program's own runtime, since that may take it to the file system.
void Session::open_context()
{
    struct Vote {
        comex_runtime original;
        ofishim_progress_mode progress;
    };
    ofishim_context *context = open(world(), OFISHIM_PROGRESS_DEFAULT);
    ofishim_job_info info{};
    info.struct_size = sizeof info;
    check_start(ofishim_get_job_info(context, &info));
    const bool looks = dialect_ == Dialect::comex && rank() == 0;
    const Vote mine{looks ? original_runtime() : RUNTIME_ONE_SIDED, info.progress};
    std::vector<Vote> votes(world().members().size());
    world().gather(&mine, votes.data(), sizeof mine);
    const comex_runtime original = votes.front().original;
    const bool is_one_sided = original == RUNTIME_ONE_SIDED || original == RUNTIME_PROGRESS_RANKS;
    const bool manual = std::ranges::count(votes, OFISHIM_PROGRESS_MANUAL, &Vote::progress) > 0;

    if (manual) {
        check_start(ofishim_close(context));
        context = is_one_sided ? open_despite_manual(world()) : open_manual(world());
    }
    job_->context = context;
    job_->mpi_progress.attach(context, job_->control, original == RUNTIME_TWO_SIDED);
    if (is_one_sided) return;
    const Holds::Mode mode = manual                          ? Holds::Mode::manual
                             : original == RUNTIME_TWO_SIDED ? Holds::Mode::strict
                                                             : Holds::Mode::bounded;
    holds_ = std::make_unique<Holds>(context, mode, rank(), size());
}

// Global Arrays merges mirrored arrays wrongly unless domains are equal blocks of consecutive
// ranks.
int Session::find_domain_size() const
{
    int block = 1;
    while (block < size() && host_of(block) == host_of(0)) ++block;
    if (size() % block != 0) return 1;
    for (int rank = 1; rank < size(); ++rank) {
        const bool starts_block = rank % block == 0;
        if (starts_block == (host_of(rank) == host_of(rank - 1))) return 1;
    }
    return block;
}

std::shared_ptr<Group> Session::implied_group() const
{
    return group(dialect_ == Dialect::comex ? default_group_ : world_group);
}

int Session::create_group(const Group &parent, int count, const int *ranks)
{
    if (count > parent.size()) {
        fail("a group of %d ranks cannot be made from one of %d", count, parent.size());
    }
    std::vector<int> members(not_negative(count, "the size of a group"));
    if (count > 0) required(ranks, "the list of a group's ranks");
    std::vector<bool> listed(world().members().size());
    for (size_t index = 0; index < members.size(); ++index) {
        members[index] = parent.world_rank(ranks[index]);
        const auto member = static_cast<size_t>(members[index]);
        if (listed[member]) fail("rank %d is listed twice in a group", ranks[index]);
        listed[member] = true;
    }
    return groups_.add(Group::create(job_, std::move(members)));
}

int Session::split_group(const Group &parent, int color, int key)
{
    const Group::Call call(parent);
    check_step(ofishim_team_barrier(parent.team()), "in the splitting of a group");
    MPI_Comm comm = MPI_COMM_NULL;
    {
        const PeerGuard guard(job_->context, parent.next_member(), "splitting a group");
        check_mpi(MPI_Comm_split(parent.comm(), color, key, &comm), "split a communicator");
    }
    return groups_.add(Group::adopt(job_, comm));
}

void Session::set_default_group(int id)
{
    (void)group(id);
    default_group_ = id;
}

void Session::create_mutexes(int count)
{
    if (mutexes_) fail("mutexes already exist; call ARMCI_Destroy_mutexes first");
    mutexes_.emplace(group(world_group), count);
}

void Session::destroy_mutexes()
{
    mutexes().destroy();
    mutexes_.reset();
}

const Mutexes &Session::mutexes() const
{
    if (!mutexes_) fail("there are no mutexes; call ARMCI_Create_mutexes first");
    return *mutexes_;
}

} // namespace ofishim::armci
