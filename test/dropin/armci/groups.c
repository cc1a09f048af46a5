/* Groups and domains. */
#include "job.h"

#include <pthread.h>
#include <stdatomic.h>

/* The ranks with the caller's parity, highest first. Returns how many. */
static int my_half(int *list)
{
    int count = 0;
    for (int rank = ranks - 1; rank >= 0; rank--) {
        if (rank % 2 == me % 2) list[count++] = rank;
    }
    return count;
}

static void disjoint_groups_work_at_once(void)
{
    int list[MOST_RANKS] = {0};
    const int count = my_half(list);
    ARMCI_Group half;
    ARMCI_Group_create(count, list, &half);
    int rank = -1;
    int size = -1;
    assert_int_equal(ARMCI_Group_rank(&half, &rank), 0);
    ARMCI_Group_size(&half, &size);
    assert_int_equal(size, count);
    assert_int_equal(list[rank], me);
    assert_int_equal(ARMCI_Absolute_id(&half, 0), list[0]);
    assert_int_equal(ARMCI_Uses_shm_grp(&half), 0);
    MPI_Comm_rank(comm_of(&half), &size);
    assert_int_equal(size, rank);

    /* Addresses are listed by rank in the group, but targets and roots are world ranks. */
    void *bases[MOST_RANKS];
    ARMCI_Malloc_group(bases, sizeof(int), &half);
    const int neighbour = (rank + 1) % count;
    ARMCI_PutValueInt(me, bases[neighbour], list[neighbour]);
    armci_msg_group_barrier(&half);
    assert_int_equal(*(int *)bases[rank], list[(rank + count - 1) % count]);
    int word = me;
    armci_msg_group_bcast_scope(SCOPE_ALL, &word, sizeof word, list[0], &half);
    assert_int_equal(word, list[0]);
    armci_exchange_address_grp(bases, count, &half);

    int an_int = 1;
    long a_long = 1;
    long long a_long_long = 1;
    float a_float = 1;
    double a_double = 1;
    armci_msg_group_igop(&an_int, 1, "+", &half);
    armci_msg_group_lgop(&a_long, 1, "+", &half);
    armci_msg_group_llgop(&a_long_long, 1, "+", &half);
    armci_msg_group_fgop(&a_float, 1, "+", &half);
    armci_msg_group_dgop(&a_double, 1, "+", &half);
    assert_true(an_int == count && a_long == count && a_long_long == count);
    assert_true(a_float == (float)count && a_double == count);

    /* Memory outlives the group that it was allocated by. */
    ARMCI_Group_free(&half);
    ARMCI_Group_create(count, list, &half);
    assert_int_equal(ARMCI_Free_group(bases[rank], &half), 0);
    ARMCI_Malloc_group_memdev(bases, 0, &half, "dram");
    ARMCI_Free_group(NULL, &half);
    ARMCI_Group_free(&half);
}

static void non_members_may_call_or_not(void)
{
    int last = ranks - 1;
    ARMCI_Group group;
    if (me == last) {
        ARMCI_Group_create(1, &last, &group);
        ARMCI_Group_free(&group);
    }
    ARMCI_Group_create(1, &last, &group);
    int rank = 0;
    ARMCI_Group_rank(&group, &rank);
    assert_true(me == last ? rank == 0 : rank < 0);
    assert_true((comm_of(&group) == MPI_COMM_NULL) == (me != last));
    ARMCI_Group_free(&group);
}

static void lists_are_relative_to_the_default_group(void)
{
    int list[MOST_RANKS] = {0};
    const int count = my_half(list);
    ARMCI_Group world;
    ARMCI_Group half;
    ARMCI_Group_get_world(&world);
    ARMCI_Group_create_child(count, list, &half, &world);
    struct shared of_world = {{NULL}};
    ARMCI_Malloc(of_world.at, me == 0 ? 0 : 8);
    ARMCI_Group_set_default(&half);
    ARMCI_Free(of_world.at[me]); /* As GA_Terminate does, whatever the default. */
    ARMCI_Group found;
    ARMCI_Group_get_default(&found);
    assert_true(comm_of(&found) == comm_of(&half));

    int first = 0;
    ARMCI_Group leader;
    ARMCI_Group_create(1, &first, &leader);
    assert_true((comm_of(&leader) != MPI_COMM_NULL) == (me == list[0]));
    ARMCI_Group_free(&leader);

    /* Calls that name no group take the default in ComEx, and the world in ARMCI-MPI. */
    int callers = 1;
    armci_msg_igop(&callers, 1, "+");
    struct shared memory = {{NULL}};
    ARMCI_Malloc(memory.at, 8);
    int rank = me;
#ifdef ARMCI_MPI
    assert_int_equal(callers, ranks);
#else
    assert_int_equal(callers, count);
    ARMCI_Group_rank(&half, &rank);
#endif
    assert_non_null(memory.at[callers - 1]);
    assert_null(memory.at[callers]);
    ARMCI_Free(memory.at[rank]);
    assert_int_equal(armci_msg_me(), me);
    ARMCI_Group_set_default(&world);
    ARMCI_Group_free(&half);
}

static int expected_domain_size(void)
{
#ifdef ARMCI_MPI
    return 1;
#else
    const char *size = getenv("TEST_DOMAIN_SIZE");
    return size != NULL ? (int)strtol(size, NULL, 10) : ranks;
#endif
}

static void domains_are_equal_blocks(void)
{
    const int size = expected_domain_size();
    assert_int_equal(armci_domain_count(ARMCI_DOMAIN_SMP), ranks / size);
    assert_int_equal(armci_domain_my_id(ARMCI_DOMAIN_SMP), me / size);
    for (int rank = 0; rank < ranks; rank++) {
        assert_int_equal(armci_domain_nprocs(ARMCI_DOMAIN_SMP, rank / size), size);
        assert_int_equal(armci_domain_id(ARMCI_DOMAIN_SMP, rank), rank / size);
        assert_int_equal(armci_domain_same_id(ARMCI_DOMAIN_SMP, rank), rank / size == me / size);
        assert_int_equal(armci_domain_glob_proc_id(ARMCI_DOMAIN_SMP, rank / size, rank % size),
                         rank);
#ifdef ARMCI_MPI
        assert_int_equal(ARMCI_Same_node(rank), rank == me);
#else
        assert_int_equal(ARMCI_Same_node(rank), 0);
#endif
    }
}

static void scopes_follow_domains(void)
{
    const int size = expected_domain_size();
    const int first = me / size * size;
    int word = 1;
    armci_msg_gop_scope(SCOPE_NODE, &word, 1, "+", ARMCI_INT);
    assert_int_equal(word, size);
    word = 1;
    if (me == first) armci_msg_reduce_scope(SCOPE_MASTERS, &word, 1, "+", ARMCI_INT);
    assert_int_equal(word, me == first ? ranks / size : 1);
    word = me;
    armci_msg_bcast_scope(SCOPE_MASTERS, &word, sizeof word, 0);
    assert_int_equal(word, me == first ? 0 : me);

    /* The root of a domain may be given either way. */
    const int roots[] = {size - 1, first + size - 1};
    for (int way = 0; way < 2; way++) {
        word = me;
        armci_msg_bcast_scope(SCOPE_NODE, &word, sizeof word, roots[way]);
        assert_int_equal(word, first + size - 1);
    }
    word = me;
    armci_msg_clus_brdcst(&word, sizeof word);
    assert_int_equal(word, first);
    word = me;
    armci_msg_sel_scope(SCOPE_NODE, &word, sizeof word, "max", ARMCI_INT, 1);
    assert_int_equal(word, first + size - 1);
    ARMCI_Group world;
    ARMCI_Group_get_world(&world);
    armci_msg_group_gop_scope(SCOPE_NODE, &word, 1, "+", ARMCI_INT, &world);
    assert_int_equal(word, size * (first + size - 1));
    word = me;
    armci_grp_clus_brdcst(&word, sizeof word, first, size, &world);
    assert_int_equal(word, first);

    long a_long = 1;
    long long a_long_long = 1;
    float a_float = 1;
    double a_double = 1;
    armci_msg_clus_igop(&word, 1, "+");
    armci_msg_clus_lgop(&a_long, 1, "+");
    armci_msg_clus_llgop(&a_long_long, 1, "+");
    armci_msg_clus_fgop(&a_float, 1, "+");
    armci_msg_clus_dgop(&a_double, 1, "+");
    assert_true(word == first * size && a_long == size && a_long_long == size);
    assert_true(a_float == (float)size && a_double == size);
}

/* Counts the ranks by passing sums up the tree. */
static void count_by_tree(int scope, int expected_root, int expected_count)
{
    int root = -2;
    int up = -2;
    int children[2];
    armci_msg_bintree(scope, &root, &up, &children[0], &children[1]);
    assert_int_equal(root, expected_root);
    int count = 1;
    for (int side = 0; side < 2; side++) {
        int below = 0;
        if (children[side] >= 0) armci_msg_rcv(scope, &below, sizeof below, NULL, children[side]);
        count += below;
    }
    if (me == root) {
        assert_int_equal(up, -1);
        assert_int_equal(count, expected_count);
    } else {
        armci_msg_snd(scope, &count, sizeof count, up);
    }
}

static void trees_span_their_scope(void)
{
    const int size = expected_domain_size();
    count_by_tree(SCOPE_ALL, 0, ranks);
    count_by_tree(SCOPE_NODE, me / size * size, size);
    if (me % size == 0) count_by_tree(SCOPE_MASTERS, 0, ranks / size);
}

struct lookups {
    ARMCI_Group group;
    atomic_bool done;
    int wrong;
};

static void *look_up_until_done(void *argument)
{
    struct lookups *lookups = argument;
    while (!lookups->done) {
        lookups->wrong += ARMCI_Absolute_id(&lookups->group, 0) != me;
        lookups->wrong += !armci_domain_same_id(ARMCI_DOMAIN_SMP, me);
    }
    return NULL;
}

/* Global Arrays asks about ranks in every transfer, from any thread. */
static void groups_are_made_while_another_thread_asks(void)
{
    enum { GROUPS = 70 };
    struct lookups lookups = {0};
    ARMCI_Group groups[GROUPS];
    ARMCI_Group_create(1, &me, &lookups.group);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, look_up_until_done, &lookups), 0);
    for (int index = 0; index < GROUPS; index++) ARMCI_Group_create(1, &me, &groups[index]);
    for (int index = 0; index < GROUPS; index++) ARMCI_Group_free(&groups[index]);
    lookups.done = true;
    pthread_join(thread, NULL);
    assert_int_equal(lookups.wrong, 0);
    ARMCI_Group_free(&lookups.group);
}

const struct step group_steps[] = {STEP(disjoint_groups_work_at_once),
                                   STEP(non_members_may_call_or_not),
                                   STEP(lists_are_relative_to_the_default_group),
                                   STEP(domains_are_equal_blocks),
                                   STEP(scopes_follow_domains),
                                   STEP(trees_span_their_scope),
                                   STEP(groups_are_made_while_another_thread_asks),
                                   {NULL, NULL}};
