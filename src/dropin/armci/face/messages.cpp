// ARMCI's messages and collectives.
#include "dropin/armci/core/agreement.hpp"
#include "dropin/armci/core/collectives.hpp"
#include "dropin/armci/core/session.hpp"
#include "dropin/armci/face/face.hpp"

using namespace ofishim::armci;

namespace {

ofishim_type element_type(int type)
{
    switch (type) {
    case ARMCI_INT: return OFISHIM_INT32;
    case ARMCI_LONG:
    case ARMCI_LONG_LONG: return OFISHIM_INT64;
    case ARMCI_FLOAT: return OFISHIM_FLOAT;
    case ARMCI_DOUBLE: return OFISHIM_DOUBLE;
    default: fail("%d is not the type of a message", type);
    }
}

Scope scope_of(int scope)
{
    switch (scope) {
    case SCOPE_ALL: return Scope::all;
    case SCOPE_NODE: return Scope::domain;
    case SCOPE_MASTERS: return Scope::masters;
    default: fail("%d is not a scope", scope);
    }
}

Session &running()
{
    return session("armci_msg");
}

Group &named(const ARMCI_Group *group)
{
    return *running().group(group_id(group));
}

// Mirrored arrays span the whole domain, whichever group is the default.
Group &unnamed(int scope)
{
    return scope == SCOPE_NODE ? running().world() : *running().implied_group();
}

// Runs `collective` on the members of `group` within `scope`, if the caller is one of them.
template <class Collective> void within(int scope, Group &group, Collective &&collective)
{
    const Group &part = group.narrowed(scope_of(scope), running().domain_size());
    if (part.rank() != Group::outside) collective(part);
}

// `root` is a world rank. Within a domain ComEx counts it from the domain's first rank instead,
// which cannot be mistaken for another member's world rank.
void broadcast_within(int scope, Group &group, void *buffer, int bytes, int root)
{
    within(scope, group, [&](const Group &part) {
        if (scope == SCOPE_NODE && part.size() == 1) return;
        const bool is_local_rank = scope == SCOPE_NODE && part.find(root) == Group::outside;
        broadcast(part, buffer, bytes, is_local_rank ? root : part.rank_of(root));
    });
}

void reduce_within(int scope, Group &group, void *values, int count, const char *op, int type)
{
    within(scope, group,
           [&](const Group &part) { reduce(part, values, count, op, element_type(type)); });
}

void exchange_addresses(const Group &group, void **addresses, int count)
{
    if (count < group.size()) fail("%d addresses are too few for %d ranks", count, group.size());
    required(addresses, "the array of addresses");
    const Group::Call call(group);
    group.gather(addresses + std::max(group.rank(), 0), addresses, sizeof *addresses);
}

} // namespace

// In Global Arrays' older ARMCI, these two need only MPI.
int armci_msg_me()
{
    if (state.session == nullptr && mpi_is_running()) return Place(MPI_COMM_WORLD).rank;
    return session().rank();
}

int armci_msg_nproc()
{
    if (state.session == nullptr && mpi_is_running()) return Place(MPI_COMM_WORLD).size;
    return session().size();
}

double armci_timer()
{
    return MPI_Wtime();
}

void armci_msg_bintree(int scope, int *root, int *up, int *left, int *right)
{
    const int domain_size = session().domain_size();
    const bool in_domain = scope_of(scope) == Scope::domain;
    const int first = in_domain ? session().rank() / domain_size * domain_size : 0;
    const int step = scope == SCOPE_MASTERS ? domain_size : 1;
    const int count = in_domain ? domain_size : session().size() / step;
    const int place = (session().rank() - first) / step;
    const auto rank_at = [&](int index) { return index < count ? first + index * step : -1; };
    *root = first;
    *up = place == 0 ? -1 : rank_at((place - 1) / 2);
    *left = rank_at(2 * place + 1);
    *right = rank_at(2 * place + 2);
}

void armci_msg_snd(int tag, void *buffer, int bytes, int to)
{
    session().mailbox().send(tag, buffer, bytes, session().world().world_rank(to));
}

void armci_msg_rcv(int tag, void *buffer, int capacity, int *received, int from)
{
    session().mailbox().receive(tag, buffer, capacity, received,
                                session().world().world_rank(from));
}

int armci_msg_rcvany(int tag, void *buffer, int capacity, int *received)
{
    return session().mailbox().receive(tag, buffer, capacity, received, MPI_ANY_SOURCE);
}

void parmci_msg_barrier()
{
    barrier(unnamed(SCOPE_ALL));
}
WEAK_ALIAS(armci_msg_barrier, parmci_msg_barrier);

void parmci_msg_group_barrier(ARMCI_Group *group)
{
    barrier(named(group));
}
WEAK_ALIAS(armci_msg_group_barrier, parmci_msg_group_barrier);

void armci_msg_bcast(void *buffer, int bytes, int root)
{
    broadcast(unnamed(SCOPE_ALL), buffer, bytes, root);
}

void armci_msg_brdcst(void *buffer, int bytes, int root)
{
    armci_msg_bcast(buffer, bytes, root);
}

void armci_msg_bcast_scope(int scope, void *buffer, int bytes, int root)
{
    Group &group = unnamed(scope);
    broadcast_within(scope, group, buffer, bytes, group.world_rank(root));
}

void armci_msg_group_bcast_scope(int scope, void *buffer, int bytes, int root, ARMCI_Group *group)
{
    broadcast_within(scope, named(group), buffer, bytes, root);
}

void armci_msg_clus_brdcst(void *buffer, int bytes)
{
    armci_msg_bcast_scope(SCOPE_NODE, buffer, bytes, 0);
}

void armci_grp_clus_brdcst(void *buffer, int bytes, int master, int /*ranks*/, ARMCI_Group *group)
{
    broadcast_within(SCOPE_NODE, named(group), buffer, bytes, named(group).world_rank(master));
}

void armci_msg_gop_scope(int scope, void *values, int count, char *op, int type)
{
    reduce_within(scope, unnamed(scope), values, count, op, type);
}

void armci_msg_group_gop_scope(int scope, void *values, int count, char *op, int type,
                               ARMCI_Group *group)
{
    reduce_within(scope, named(group), values, count, op, type);
}

void armci_msg_reduce(void *values, int count, char *op, int type)
{
    armci_msg_gop_scope(SCOPE_ALL, values, count, op, type);
}

void armci_msg_reduce_scope(int scope, void *values, int count, char *op, int type)
{
    armci_msg_gop_scope(scope, values, count, op, type);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define REDUCTIONS(letter, Type, type)                                                             \
    void armci_msg_##letter##gop(Type *values, int count, char *op)                                \
    {                                                                                              \
        armci_msg_gop_scope(SCOPE_ALL, values, count, op, type);                                   \
    }                                                                                              \
    void armci_msg_clus_##letter##gop(Type *values, int count, char *op)                           \
    {                                                                                              \
        armci_msg_gop_scope(SCOPE_NODE, values, count, op, type);                                  \
    }                                                                                              \
    void armci_msg_group_##letter##gop(Type *values, int count, char *op, ARMCI_Group *group)      \
    {                                                                                              \
        armci_msg_group_gop_scope(SCOPE_ALL, values, count, op, type, group);                      \
    }
// NOLINTEND(bugprone-macro-parentheses)

REDUCTIONS(i, int, ARMCI_INT)
REDUCTIONS(l, long, ARMCI_LONG)
REDUCTIONS(ll, long long, ARMCI_LONG_LONG)
REDUCTIONS(f, float, ARMCI_FLOAT)
REDUCTIONS(d, double, ARMCI_DOUBLE)

void armci_msg_sel_scope(int scope, void *record, int bytes, char *op, int type, int contribute)
{
    within(scope, unnamed(scope), [&](const Group &part) {
        select_record(part, record, bytes, op, element_type(type), contribute != 0);
    });
}

void armci_msg_sel(void *record, int bytes, char *op, int type, int contribute)
{
    armci_msg_sel_scope(SCOPE_ALL, record, bytes, op, type, contribute);
}

void armci_exchange_address(void **addresses, int count)
{
    exchange_addresses(unnamed(SCOPE_ALL), addresses, count);
}

void armci_exchange_address_grp(void **addresses, int count, ARMCI_Group *group)
{
    exchange_addresses(named(group), addresses, count);
}
