// The ARMCI calls that only ComEx has, or that behave in its own way.
#include "dropin/armci/core/completion.hpp"
#include "dropin/armci/core/session.hpp"
#include "dropin/armci/face/face.hpp"

#include <ofishim/region.h>

#include <comex.h>
#include <string>

using namespace ofishim::armci;

MPI_Comm ARMCI_COMM_WORLD;

bool ofishim::armci::start(MPI_Comm comm)
{
    const Session *started = Session::start(Dialect::comex, comm);
    if (started != nullptr) ARMCI_COMM_WORLD = started->world().comm();
    return started != nullptr;
}

int ofishim::armci::group_id(const ARMCI_Group *group)
{
    return required(group, "the group");
}

ARMCI_Group ofishim::armci::group_with_id(int id)
{
    return id;
}

void PARMCI_Finalize()
{
    Session::stop();
}
PROFILED(Finalize);

void armci_msg_init(int *argc, char ***argv)
{
    Session::start_mpi(argc, argv);
}

void armci_msg_finalize()
{
    check_mpi(MPI_Finalize(), "finish");
}

MPI_Comm armci_group_comm(ARMCI_Group *group)
{
    return session().group(group_id(group))->comm();
}

int ARMCI_Group_rank(ARMCI_Group *group, int *rank)
{
    return comex_group_rank(group_id(group), rank);
}

void ARMCI_Group_size(ARMCI_Group *group, int *size)
{
    comex_group_size(group_id(group), size);
}

int ARMCI_Same_node(int /*proc*/)
{
    return 0;
}

// Only Global Arrays' older ARMCI defines this and the next.
int armci_sameclusnode(int proc)
{
    return armci_domain_same_id(ARMCI_DOMAIN_SMP, proc);
}

// What armci_die and dassert expand to. The original reads the state of its own ARMCI.
int dassertp_fail(const char *condition, const char *file, const char *function, unsigned line,
                  int code)
{
    const std::string message = std::string(file) + ":" + std::to_string(line) + ": in " +
                                function + ", this does not hold: " + condition;
    fail_for_caller(message.c_str(), code);
}

// A fence costs by the peers written to, so choosing among them would gain nothing.
void PARMCI_GroupFence(ARMCI_Group * /*group*/)
{
    fence_all();
}
PROFILED(GroupFence);

int PARMCI_PutS_flag_dir(void *src, int *src_strides, void *dst, int *dst_strides, int *count,
                         int levels, int *flag, int value, int proc)
{
    return PARMCI_PutS_flag(src, src_strides, dst, dst_strides, count, levels, flag, value, proc);
}
PROFILED(PutS_flag_dir);

int parmci_notify(int proc)
{
    return session().notifier().notify(proc);
}
WEAK_ALIAS(armci_notify, parmci_notify);

int parmci_notify_wait(int proc, int *number)
{
    const MpiProgress::Turn turn(session().world().mpi_progress());
    const int received = session().notifier().wait(session().world().world_rank(proc));
    if (number != nullptr) *number = received;
    return received;
}
WEAK_ALIAS(armci_notify_wait, parmci_notify_wait);

namespace {

// What travels in armci_meminfo_t::idlist.
struct Segment {
    ofishim_key key;
    ofishim_region *region; // Meaningful only to the owner.
};
static_assert(sizeof(Segment) <= sizeof(armci_meminfo_t::idlist));

Segment segment_of(const armci_meminfo_t *info)
{
    Segment segment{};
    std::memcpy(&segment, required(info, "the description of the memory").idlist, sizeof segment);
    return segment;
}

} // namespace

// The owner imports its own key too, so that it can name itself as a target.
void PARMCI_Memget(size_t bytes, armci_meminfo_t *info, int flags)
{
    if (flags != 0) fail("ARMCI_Memget takes no flags, but was given %d", flags);
    auto *base = static_cast<char *>(allocate_local(bytes));
    Segment segment{};
    check(ofishim_region_register(state.context, base, bytes, nullptr, &segment.region));
    check(ofishim_region_export(segment.region, &segment.key));
    check(ofishim_key_import(state.context, &segment.key, nullptr));
    required(info, "the description of the memory") = {base, base, bytes, session().rank(), {}};
    std::memcpy(info->idlist, &segment, sizeof segment);
}
PROFILED(Memget);

void *PARMCI_Memat(armci_meminfo_t *info, long /*offset*/)
{
    const Segment segment = segment_of(info);
    check(ofishim_key_import(state.context, &segment.key, nullptr));
    return info->armci_addr;
}
PROFILED(Memat);

void PARMCI_Memdt(armci_meminfo_t *info, long /*offset*/)
{
    const Segment segment = segment_of(info);
    if (info->cpid == session().rank()) return;
    // Importing first makes it harmless to detach twice.
    check(ofishim_key_import(state.context, &segment.key, nullptr));
    check(ofishim_key_forget(state.context, &segment.key));
}
PROFILED(Memdt);

void PARMCI_Memctl(armci_meminfo_t *info)
{
    const Segment segment = segment_of(info);
    if (info->cpid == session().rank() && info->addr != nullptr) {
        check(ofishim_key_forget(state.context, &segment.key));
        check(ofishim_region_release(segment.region));
        std::free(info->addr);
    }
    info->addr = nullptr;
    info->armci_addr = nullptr;
}
PROFILED(Memctl);
