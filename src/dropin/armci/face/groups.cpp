// ARMCI's groups and domains. Each ABI has its own ARMCI_Group_rank and ARMCI_Group_size.
#include "dropin/armci/core/session.hpp"
#include "dropin/armci/face/face.hpp"

using namespace ofishim::armci;

void ARMCI_Group_create_child(int count, int *ranks, ARMCI_Group *group, ARMCI_Group *parent)
{
    required(group, "the new group") =
        group_with_id(session().create_group(*session().group(group_id(parent)), count, ranks));
}

void ARMCI_Group_create(int count, int *ranks, ARMCI_Group *group)
{
    ARMCI_Group parent = group_with_id(session().default_group());
    ARMCI_Group_create_child(count, ranks, group, &parent);
}

void ARMCI_Group_free(ARMCI_Group *group)
{
    session().free_group(group_id(group));
}

void ARMCI_Group_set_default(ARMCI_Group *group)
{
    session().set_default_group(group_id(group));
}

void ARMCI_Group_get_default(ARMCI_Group *group)
{
    required(group, "the result") = group_with_id(session().default_group());
}

void ARMCI_Group_get_world(ARMCI_Group *group)
{
    required(group, "the result") = group_with_id(world_group);
}

int ARMCI_Absolute_id(ARMCI_Group *group, int rank)
{
    return session().group(group_id(group))->world_rank(rank);
}

int armci_domain_count(armci_domain_t /*kind*/)
{
    return session().size() / session().domain_size();
}

int armci_domain_nprocs(armci_domain_t /*kind*/, int /*domain*/)
{
    return session().domain_size();
}

int armci_domain_id(armci_domain_t /*kind*/, int proc)
{
    return proc / session().domain_size();
}

int armci_domain_my_id(armci_domain_t kind)
{
    return armci_domain_id(kind, session().rank());
}

int armci_domain_same_id(armci_domain_t kind, int proc)
{
    return armci_domain_id(kind, proc) == armci_domain_my_id(kind) ? 1 : 0;
}

int armci_domain_glob_proc_id(armci_domain_t /*kind*/, int domain, int rank_in_domain)
{
    return domain * session().domain_size() + rank_in_domain;
}
