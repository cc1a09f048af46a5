#include "dropin/armci/core/session.hpp"

#include "dropin/armci/core/agreement.hpp"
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
constexpr double finalize_patience = 3;

MPI_Comm duplicate(MPI_Comm comm)
{
    MPI_Comm copy = MPI_COMM_NULL;
    check_mpi(MPI_Comm_dup(comm, &copy), "copy a communicator");
    return copy;
}

ofishim_context *open(Group &world, ofishim_progress_mode progress)
{
    const ofishim_group members = world.for_ofishim();
    ofishim_options options{};
    options.struct_size = sizeof options;
    options.group = &members;
    options.rma = OFISHIM_NEED_REQUIRED;
    options.atomics = OFISHIM_NEED_REQUIRED;
    options.progress = progress;
    ofishim_context *context = nullptr;
    if (ofishim_open(&options, &context) != OFISHIM_OK) {
        fail("ARMCI_Init: %s", ofishim_last_error());
    }
    return context;
}

void close(ofishim_context *context)
{
    if (ofishim_close(context) != OFISHIM_OK) fail("ARMCI_Finalize: %s", ofishim_last_error());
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
    refuse_foreign_mpi();
    int started = 0;
    int finished = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&finished);
    if (finished != 0) fail("ARMCI cannot start after MPI_Finalize");
    int provided = 0;
    if (started == 0) check_mpi(MPI_Init_thread(argc, argv, thread_level, &provided), "start");
}

Session &Session::start(Dialect dialect, MPI_Comm comm)
{
    if (state.session != nullptr) return *state.session;
    start_mpi(nullptr, nullptr);
    if (comm == MPI_COMM_NULL) fail("ARMCI cannot start on MPI_COMM_NULL");
    int world_size = 0;
    MPI_Comm_size(MPI_COMM_WORLD, &world_size);
    warn_if_job_was_split(world_size);
    return *new Session(dialect, comm); // Owned by its attribute of MPI_COMM_SELF.
}

// TCGMSG's error path finalizes on one rank alone and then aborts, so this may not wait for ever.
// Yet a slow rank may still need our memory. If any rank is late, all leave the context open, and
// close it when MPI is finalized.
void Session::stop()
{
    Session *session = state.session;
    if (session == nullptr || !session->take_leave(finalize_patience)) return;
    check_mpi(MPI_Comm_delete_attr(MPI_COMM_SELF, session->finalize_key_), "delete an attribute");
}

// Returns whether every rank saw all the others arrive.
bool Session::take_leave(double patience)
{
    check(ofishim_flush_all(job_->context), "ARMCI_Finalize");
    leave_guard_.emplace(job_->context, world().next_member(), "finalizing");
    auto &[arrival, verdict] = farewells_;
    check_mpi(MPI_Ibarrier(job_->control, &arrival), "start a barrier");
    const bool stayed = wait_at_most(patience, {&arrival, 1});
    all_stayed_ = stayed ? 1 : 0;
    check_mpi(
        MPI_Iallreduce(MPI_IN_PLACE, &all_stayed_, 1, MPI_INT, MPI_MIN, job_->control, &verdict),
        "start a reduction");
    const bool agreed = stayed && wait_at_most(HUGE_VAL, {&verdict, 1}) && all_stayed_ != 0;
    state = {};
    return agreed;
}

int Session::on_mpi_finalize(MPI_Comm /*self*/, int /*key*/, void *session, void * /*unused*/)
{
    delete static_cast<Session *>(session);
    return MPI_SUCCESS;
}

Session::Session(Dialect dialect, MPI_Comm comm)
    : dialect_(dialect),
      job_(std::make_shared<Job>(Job{call_roll(duplicate(comm), static_cast<int>(dialect))})),
      groups_(Group::adopt(job_, duplicate(comm))), mailbox_(duplicate(comm))
{
    job_->context = open_context();
    world().form_team();
    state = {ofishim_address_space(job_->context), job_->context, this};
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
    if (state.session == this) take_leave(HUGE_VAL);
    wait_for(farewells_);
    leave_guard_.reset();
    close(std::exchange(job_->context, nullptr));
    MPI_Comm_free(&job_->control);
    MPI_Comm_free_keyval(&finalize_key_);
}

// ARMCI's callers wait in plain MPI, where only the thread can serve their peers.
ofishim_context *Session::open_context() const
{
    ofishim_context *context = open(world(), OFISHIM_PROGRESS_DEFAULT);
    ofishim_job_info info{};
    info.struct_size = sizeof info;
    const int manual = ofishim_get_job_info(context, &info) == OFISHIM_OK &&
                       info.progress == OFISHIM_PROGRESS_MANUAL;
    std::vector<int> manual_ranks(world().members().size());
    world().gather(&manual, manual_ranks.data(), sizeof manual);
    if (std::count(manual_ranks.begin(), manual_ranks.end(), 0) == size()) return context;

    if (rank() == 0) {
        (void)std::fputs("ofishim: warning: ignoring manual progress: ARMCI needs the thread\n",
                         stderr);
    }
    close(context);
    return open(world(), OFISHIM_PROGRESS_THREAD);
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

Group &Session::narrowed(Group &group, Scope scope) const
{
    return group.narrowed(scope, domain_size_);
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
    check_collective(ofishim_team_barrier(parent.team()), "the splitting of a group");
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
