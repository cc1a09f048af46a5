/* What only ARMCI-MPI's ABI has. */
#include "job.h"

#include <armcix.h>

_Static_assert(offsetof(armci_giov_t, bytes) == 16 && offsetof(armci_giov_t, ptr_array_len) == 20,
               "lists");
_Static_assert(offsetof(ARMCI_Group, comm) == 0 &&
                   offsetof(ARMCI_Group, rank) == 2 * sizeof(MPI_Comm) + 16 &&
                   sizeof(ARMCI_Group) == 2 * sizeof(MPI_Comm) + 24,
               "groups");

static void contiguous_accumulate_and_direct_access(void)
{
    struct shared memory = share(sizeof(int));
    int *mine = memory.at[me];
    ARMCI_Access_begin(mine);
    *mine = 100;
    ARMCI_Access_end(mine);
    ARMCI_Barrier();
    int scale = 2;
    armci_hdl_t handle;
    ARMCI_INIT_HANDLE(&handle);
    assert_int_equal(ARMCI_Test(&handle), 0);
    ARMCI_NbAcc(ARMCI_ACC_INT, &scale, &me, memory.at[next], sizeof me, next, &handle);
    ARMCIX_Progress();
    ARMCI_Wait(&handle);
    ARMCI_Barrier();
    assert_int_equal(*mine, 100 + 2 * previous);
    unshare_all(&memory);
}

static void groups_split_and_have_mutexes(void)
{
    ARMCI_Group world;
    ARMCI_Group half;
    ARMCI_Group copy;
    ARMCI_Group_get_world(&world);
    assert_int_equal(ARMCIX_Group_split(&world, me % 2, -me, &half), 0);
    assert_int_equal(ARMCIX_Group_dup(&half, &copy), 0);
    assert_int_equal(copy.size, (ranks + 1 - me % 2) / 2);
    assert_int_equal(copy.rank, copy.size - 1 - me / 2);

    const int host = ARMCI_Absolute_id(&copy, 0);
    armcix_mutex_hdl_t mutexes = ARMCIX_Create_mutexes_hdl(me == host, &copy);
    if (me == host) ARMCIX_Lock_hdl(mutexes, 0, host);
    armci_msg_group_barrier(&copy);
    if (me != host) assert_int_not_equal(ARMCIX_Trylock_hdl(mutexes, 0, host), 0);
    armci_msg_group_barrier(&copy);
    if (me == host) {
        ARMCIX_Unlock_hdl(mutexes, 0, host);
        assert_int_equal(ARMCIX_Trylock_hdl(mutexes, 0, host), 0);
        ARMCIX_Unlock_hdl(mutexes, 0, host);
    }
    assert_int_equal(ARMCIX_Destroy_mutexes_hdl(mutexes), 0);
    ARMCI_Group_free(&copy);
    ARMCI_Group_free(&half);
}

const struct step abi_steps[] = {STEP(contiguous_accumulate_and_direct_access),
                                 STEP(groups_split_and_have_mutexes),
                                 {NULL, NULL}};
