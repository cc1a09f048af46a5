/* The last rank is lost while the others wait for it. */
#include "job.h"

#include <signal.h>

static void stop_last_rank(void)
{
    ARMCI_Barrier();
    if (me == ranks - 1) raise(SIGSTOP);
}

static void lost_in_barrier(void)
{
    stop_last_rank();
    ARMCI_Barrier();
}

static void lost_in_reduction(void)
{
    stop_last_rank();
    armci_msg_dgop(&(double){1}, 1, "+");
}

static void lost_in_broadcast(void)
{
    stop_last_rank();
    armci_msg_bcast(&(int){0}, sizeof(int), ranks - 1);
}

static void lost_in_allocation(void)
{
    stop_last_rank();
    share(8);
}

static void lost_in_group_creation(void)
{
    ARMCI_Group group;
    stop_last_rank();
    ARMCI_Group_create(2, (int[]){0, ranks - 1}, &group);
}

static void lost_in_finalization(void)
{
    stop_last_rank();
}

static void lost_before_notice(void)
{
    stop_last_rank();
#ifndef ARMCI_MPI
    armci_notify_wait(ranks - 1, NULL);
#endif
}

static void lost_before_message_from_anyone(void)
{
    stop_last_rank();
    armci_msg_rcvany(0, &(int){0}, sizeof(int), NULL);
}

static void lost_while_it_holds(void)
{
    struct shared memory = share(sizeof(int));
    stop_last_rank();
    ARMCI_GetValueInt(memory.at[ranks - 1], ranks - 1);
}

const struct step losses[] = {STEP(lost_before_notice),   STEP(lost_before_message_from_anyone),
                              STEP(lost_while_it_holds),  STEP(lost_in_barrier),
                              STEP(lost_in_reduction),    STEP(lost_in_broadcast),
                              STEP(lost_in_allocation),   STEP(lost_in_group_creation),
                              STEP(lost_in_finalization), {NULL, NULL}};
