/* Bad calls. Most are made by rank 0 alone, while the others wait for it in ARMCI_Finalize. */
#include "job.h"

static long word;

static void address_outside_every_allocation(void)
{
    struct shared memory = share(8);
    if (me == 0) ARMCI_Put(&word, (char *)memory.at[next] + 4, sizeof word, next);
}

static void no_such_rank(void)
{
    struct shared memory = share(8);
    if (me == 0) ARMCI_Get(memory.at[0], &word, sizeof word, 99);
}

static void negative_count(void)
{
    struct shared memory = share(8);
    int stride = 8;
    int count[] = {8, -2};
    if (me == 0) ARMCI_PutS(&word, &stride, memory.at[next], &stride, count, 1, next);
}

static void negative_bytes(void)
{
    struct shared memory = share(8);
    if (me == 0) ARMCI_Put(&word, memory.at[next], -8, next);
}

static void too_many_levels(void)
{
    int count = 8;
    if (me == 0) ARMCI_GetS(&word, &count, &word, &count, &count, 9, next);
}

static void unknown_type(void)
{
    if (me == 0) ARMCI_Acc(77, &word, &word, &word, sizeof word, next);
}

static void allocation_too_large(void)
{
    struct shared memory;
    ARMCI_Malloc(memory.at, me == 1 ? 1L << 60 : 8);
}

static void free_twice(void)
{
    struct shared memory = share(8);
    unshare_all(&memory);
    unshare_all(&memory);
}

static void free_different_arrays(void)
{
    struct shared memory[] = {share(8), share(8)};
    unshare_all(&memory[me % 2]);
}

static void freed_group(void)
{
    ARMCI_Group group;
    ARMCI_Group_create(1, &me, &group);
    ARMCI_Group_free(&group);
    armci_msg_group_barrier(&group);
}

static void rank_listed_twice(void)
{
    ARMCI_Group group;
    ARMCI_Group_create(2, (int[]){1, 1}, &group);
}

static void group_too_large(void)
{
    ARMCI_Group group;
    ARMCI_Group_create(1 << 30, &me, &group);
}

static void lock_without_mutexes(void)
{
    if (me == 0) ARMCI_Lock(0, next);
}

static void unknown_reduction(void)
{
    armci_msg_lgop(&word, 1, "avg");
}

static void error_with_code_zero(void)
{
    if (me == 0) ARMCI_Error("the %s program gave up", 0);
}

/* TCGMSG's error path. */
static void finalize_alone_and_abort(void)
{
    if (me != 0) ARMCI_Barrier();
    ARMCI_Cleanup();
    ARMCI_Finalize();
    print_message("reached the abort\n");
    armci_msg_abort(5);
}

const struct step mistakes[] = {STEP(address_outside_every_allocation),
                                STEP(no_such_rank),
                                STEP(negative_count),
                                STEP(negative_bytes),
                                STEP(too_many_levels),
                                STEP(unknown_type),
                                STEP(allocation_too_large),
                                STEP(free_twice),
                                STEP(free_different_arrays),
                                STEP(freed_group),
                                STEP(rank_listed_twice),
                                STEP(group_too_large),
                                STEP(lock_without_mutexes),
                                STEP(unknown_reduction),
                                STEP(error_with_code_zero),
                                STEP(finalize_alone_and_abort),
                                {NULL, NULL}};
