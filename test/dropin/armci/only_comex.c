/* What only ComEx's ABI has. Linked dynamically, the comex_* calls go to libcomex.so.0. */
#include "job.h"

#include <comex.h>

_Static_assert(sizeof(armci_hdl_t) == 4 && sizeof(ARMCI_Group) == 4, "handles");
_Static_assert(offsetof(armci_giov_t, ptr_array_len) == 16 && offsetof(armci_giov_t, bytes) == 20 &&
                   offsetof(comex_giov_t, count) == 16 && offsetof(comex_giov_t, bytes) == 20,
               "lists");
_Static_assert(sizeof(armci_meminfo_t) == 1056, "memory descriptions");

static void comex_shares_armcis_state(void)
{
    assert_int_equal(comex_initialized(), 1);
    MPI_Comm comm = MPI_COMM_NULL;
    comex_group_comm(COMEX_GROUP_WORLD, &comm);
    assert_true(comm == ARMCI_COMM_WORLD);
    struct shared memory;
    assert_int_equal(comex_malloc_mem_dev(memory.at, 8, COMEX_GROUP_WORLD, "dram"), COMEX_SUCCESS);
    ARMCI_PutValueInt(me, memory.at[next], next);
    comex_barrier(COMEX_GROUP_WORLD);
    assert_int_equal(*(int *)memory.at[me], previous);
    comex_free_dev(memory.at[me], COMEX_GROUP_WORLD);
}

/* The world in reverse, so that a rank in the group is not a rank in the world. */
static comex_group_t reversed_world(void)
{
    int list[MOST_RANKS];
    for (int rank = 0; rank < ranks; rank++) list[rank] = ranks - 1 - rank;
    comex_group_t group = COMEX_GROUP_NULL;
    comex_group_create(ranks, list, COMEX_GROUP_WORLD, &group);
    int answer = -1;
    comex_group_size(group, &answer);
    assert_int_equal(answer, ranks);
    comex_group_rank(group, &answer);
    assert_int_equal(answer, ranks - 1 - me);
    comex_group_translate_world(group, 0, &answer);
    assert_int_equal(answer, ranks - 1);
    comex_group_translate_ranks(1, COMEX_GROUP_WORLD, &me, group, &answer);
    assert_int_equal(answer, ranks - 1 - me);
    return group;
}

static void comex_targets_are_ranks_of_the_group(void)
{
    comex_group_t group = reversed_world();
    const int own = ranks - 1 - me;
    const int target = ranks - 1 - next;
    void *bases[MOST_RANKS];
    comex_malloc(bases, sizeof(int[8]), group);
    int *far = bases[target];
    int *source = comex_malloc_local(sizeof(int[2]));
    source[0] = me + 1;
    source[1] = me + 2;
    int scale = 10;
    int near_stride = 4;
    int far_stride = 8;
    int count[] = {4, 2};
    int back[5];
    void *pointers[] = {source, far + 4, back + 4};
    comex_giov_t out = {&pointers[0], &pointers[1], 1, 4};
    comex_giov_t in = {&pointers[1], &pointers[2], 1, 4};
    const int expected[] = {11 * source[0], 11 * source[0], 11 * source[1], -1, 11 * source[0]};

    memset(back, 0xFF, sizeof back);
    comex_put(source, far, 4, target, group);
    comex_puts(source, &near_stride, far + 1, &far_stride, count, 1, target, group);
    comex_putv(&out, 1, target, group);
    comex_acc(COMEX_ACC_INT, &scale, source, far, 4, target, group);
    comex_accs(COMEX_ACC_INT, &scale, source, &near_stride, far + 1, &far_stride, count, 1, target,
               group);
    comex_accv(COMEX_ACC_INT, &scale, &out, 1, target, group);
    comex_get(far, back, 4, target, group);
    comex_gets(far + 1, &far_stride, back + 1, &near_stride, count, 1, target, group);
    comex_getv(&in, 1, target, group);
    assert_memory_equal(back, expected, sizeof back);

    memset(back, 0xFF, sizeof back);
    comex_request_t requests[3] = {0};
    comex_nbput(source, far, 4, target, group, &requests[0]);
    comex_nbputs(source, &near_stride, far + 1, &far_stride, count, 1, target, group, NULL);
    comex_nbputv(&out, 1, target, group, NULL);
    comex_wait_all(group);
    comex_nbacc(COMEX_ACC_INT, &scale, source, far, 4, target, group, NULL);
    comex_nbaccs(COMEX_ACC_INT, &scale, source, &near_stride, far + 1, &far_stride, count, 1,
                 target, group, NULL);
    comex_nbaccv(COMEX_ACC_INT, &scale, &out, 1, target, group, NULL);
    comex_wait_proc(target, group);
    comex_nbget(far, back, 4, target, group, &requests[0]);
    comex_nbgets(far + 1, &far_stride, back + 1, &near_stride, count, 1, target, group,
                 &requests[1]);
    comex_nbgetv(&in, 1, target, group, &requests[2]);
    for (int pending = 1; pending != 0;) comex_test(&requests[0], &pending);
    comex_wait(&requests[1]);
    comex_wait(&requests[2]);
    assert_memory_equal(back, expected, sizeof back);

    comex_create_mutexes(1);
    comex_lock(0, next);
    comex_rmw(COMEX_FETCH_AND_ADD, back, far, 1, target, group);
    comex_unlock(0, next);
    assert_int_equal(back[0], expected[0]);
    comex_fence_proc(target, group);
    comex_fence_all(group);
    ARMCI_GroupFence(&group);
    comex_destroy_mutexes();
    assert_int_equal(*(int *)bases[own], 11 * (previous + 1) + 1);
    comex_free_local(source);
    comex_free(bases[own], group);
    comex_group_free(group);
}

static void notifications_follow_writes(void)
{
    enum { ROUNDS = 5 };
    struct shared memory = share(sizeof(int[ROUNDS + 2]));
    int *far = memory.at[next];
    const int *mine = memory.at[me];
    int rounds[ROUNDS + 1];
    for (int round = 1; round <= ROUNDS; round++) {
        rounds[round] = round;
        ARMCI_NbPut(&rounds[round], far + round, sizeof(int), next, NULL);
        assert_int_equal(armci_notify(next), round);
    }
    for (int round = 1; round <= ROUNDS; round++) {
        int number = 0;
        armci_notify_wait(previous, &number);
        assert_int_equal(number, round);
        assert_int_equal(mine[round], round);
    }
    int bytes = sizeof me;
    ARMCI_PutS_flag_dir(&me, NULL, far, NULL, &bytes, 0, far + ROUNDS + 1, 1, next);
    await_word(&mine[ROUNDS + 1], 1);
    assert_int_equal(mine[0], previous);
    unshare_all(&memory);
}

static void one_rank_allocates_alone(void)
{
    armci_meminfo_t info;
    if (me == 0) ARMCI_Memget(sizeof(int[MOST_RANKS]), &info, 0);
    armci_msg_bcast(&info, sizeof info, 0);
    int *words = ARMCI_Memat(&info, 0);
    ARMCI_PutValueInt(me + 1, words + me, info.cpid);
    ARMCI_Memdt(&info, 0);
    ARMCI_Barrier();
    for (int rank = 0; me == 0 && rank < ranks; rank++) assert_int_equal(words[rank], rank + 1);
    ARMCI_Memctl(&info);
    assert_null(info.addr);
}

const struct step abi_steps[] = {STEP(comex_shares_armcis_state),
                                 STEP(comex_targets_are_ranks_of_the_group),
                                 STEP(notifications_follow_writes),
                                 STEP(one_rank_allocates_alone),
                                 {NULL, NULL}};
