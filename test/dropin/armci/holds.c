/* The order that MPI-TS gives to operations after a collective call. Rank 0 is the origin, and they
   tell each other how far they are through plain MPI. The target is the last rank. */
#include "job.h"

#include <unistd.h>

enum { ORIGIN = 0, OLD = 1, SENT = 100, CLEARED = 5, WORDS = 4 };
#define TARGET (ranks - 1)

static struct shared memory;
static int *own, *far;
static ARMCI_Group pair;

static void begin(void)
{
    memory = share(sizeof(int[WORDS]));
    own = memory.at[me];
    far = memory.at[TARGET];
    ARMCI_Create_mutexes(1);
    ARMCI_Group_create(2, (int[]){TARGET, ORIGIN}, &pair);
}

static void end(void)
{
    ARMCI_Group_free(&pair);
    ARMCI_Destroy_mutexes();
    unshare_all(&memory);
}

static void meet_in_mpi(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
}

static bool is_in_pair(void)
{
    return me == ORIGIN || me == TARGET;
}

static void reduction(void)
{
    armci_msg_igop(&(int){1}, 1, "+");
}

static void broadcast(void)
{
    armci_msg_bcast(&(int){1}, sizeof(int), TARGET);
}

static void selection(void)
{
    armci_msg_sel(&(int){1}, sizeof(int), "max", ARMCI_INT, 0);
}

static void address_exchange(void)
{
    armci_exchange_address((void *[MOST_RANKS]){NULL}, ranks);
}

/* Left for ARMCI_Finalize. */
static void allocation(void)
{
    ARMCI_Malloc((void *[MOST_RANKS]){NULL}, 8);
}

static void deallocation(void)
{
    struct shared spare = share(8);
    unshare_all(&spare);
}

static void mutex_creation(void)
{
    ARMCI_Destroy_mutexes();
    ARMCI_Create_mutexes(1);
}

static void group_barrier(void)
{
    if (is_in_pair()) armci_msg_group_barrier(&pair);
}

static void creation_of_a_freed_group(void)
{
    ARMCI_Group group;
    ARMCI_Group_create(2, (int[]){ORIGIN, TARGET}, &group);
    ARMCI_Group_free(&group);
}

static void barrier_before_many_groups_without_the_target(void)
{
    group_barrier();
    for (int count = 0; me == ORIGIN && count < 20; count++) {
        ARMCI_Group group;
        ARMCI_Group_create(1, (int[]){ORIGIN}, &group);
        ARMCI_Group_free(&group);
    }
}

static int sent = SENT;
static int one = 1;

static void put(void)
{
    ARMCI_Put(&sent, far, sizeof sent, TARGET);
}

static void waited_put(void)
{
    armci_hdl_t handle;
    ARMCI_INIT_HANDLE(&handle);
    ARMCI_NbPutS(&sent, (int[]){0}, far, (int[]){4}, (int[]){4, 2}, 1, TARGET, &handle);
    ARMCI_Wait(&handle);
}

static void scattered_sum(void)
{
    armci_giov_t list = {.src_ptr_array = (void *[]){&(int){SENT - CLEARED}},
                         .dst_ptr_array = (void *[]){far},
                         .ptr_array_len = 1,
                         .bytes = sizeof(int)};
    ARMCI_AccV(ARMCI_ACC_INT, &one, &list, 1, TARGET);
}

/* Returns whether the target was so quick that even a bounded hold had to last. */
static bool write_waits_for_target(void (*collective)(void), void (*write)(void), bool is_bounded)
{
    *own = OLD;
    meet_in_mpi();
    const double start = MPI_Wtime();
    collective();
    if (me == ORIGIN) write();
    meet_in_mpi();
    usleep(2000);
    const int seen = *own;
    *own = CLEARED;
    int counts = me != TARGET || !is_bounded || MPI_Wtime() - start < 0.09;
    ARMCI_Barrier();
    if (me == TARGET && counts) {
        assert_int_equal(seen, OLD);
        assert_int_equal(*own, SENT);
    }
    armci_msg_igop(&counts, 1, "min");
    return counts;
}

static void writes_wait_after_each_collective(void)
{
    void (*const collectives[])(void) = {ARMCI_Barrier,
                                         reduction,
                                         broadcast,
                                         selection,
                                         address_exchange,
                                         allocation,
                                         deallocation,
                                         mutex_creation,
                                         group_barrier,
                                         creation_of_a_freed_group,
                                         barrier_before_many_groups_without_the_target};
    for (size_t index = 0; index < sizeof collectives / sizeof *collectives; index++) {
        write_waits_for_target(collectives[index], put, false);
    }
    write_waits_for_target(ARMCI_Barrier, waited_put, false);
    write_waits_for_target(ARMCI_Barrier, scattered_sum, false);
}

static int get(void)
{
    return ARMCI_GetValueInt(far, TARGET);
}

static int fetch_add(void)
{
    int found = 0;
    ARMCI_Rmw(ARMCI_FETCH_AND_ADD, &found, far, 0, TARGET);
    return found;
}

static void read_waits_for_target(int (*read)(void), useconds_t delay)
{
    *own = OLD;
    ARMCI_Barrier();
    meet_in_mpi();
    if (me == ORIGIN) assert_int_equal(read(), CLEARED);
    if (me == TARGET) {
        usleep(delay);
        *own = CLEARED;
    }
    ARMCI_Barrier();
}

static void reads_wait(void)
{
    read_waits_for_target(get, 10000);
    read_waits_for_target(fetch_add, 10000);
}

static void lock(void)
{
    ARMCI_Lock(0, TARGET);
    ARMCI_Unlock(0, TARGET);
}

static void fenced_put(void)
{
    put();
    ARMCI_Fence(TARGET);
}

#ifndef ARMCI_MPI
static void notify(void)
{
    armci_notify(TARGET);
}
#endif

/* The origin reports when the call has returned, which may not be before the target's next. */
static void call_waits_for_target(void (*call)(void))
{
    ARMCI_Barrier();
    meet_in_mpi();
    if (me == ORIGIN) {
        call();
        MPI_Send(NULL, 0, MPI_INT, TARGET, 0, MPI_COMM_WORLD);
    }
    if (me != TARGET) return;
    MPI_Request report = MPI_REQUEST_NULL;
    MPI_Irecv(NULL, 0, MPI_INT, ORIGIN, 0, MPI_COMM_WORLD, &report);
    for (int tries = 0, returned = 0; tries < 10; tries++) {
        usleep(1000);
        MPI_Test(&report, &returned, MPI_STATUS_IGNORE);
        assert_false(returned);
    }
    for (int returned = 0; !returned; usleep(100)) {
        ARMCI_WaitAll();
        MPI_Test(&report, &returned, MPI_STATUS_IGNORE);
    }
}

static void locks_fences_and_signals_wait(void)
{
    call_waits_for_target(lock);
    call_waits_for_target(fenced_put);
#ifndef ARMCI_MPI
    call_waits_for_target(notify);
#endif
}

static void clear_by_own_put(void)
{
    *own = OLD;
    ARMCI_Barrier();
    if (me == ORIGIN) scattered_sum();
    meet_in_mpi();
    usleep(2000);
    if (me == TARGET) ARMCI_PutValueInt(CLEARED, own, me);
    ARMCI_Barrier();
    if (me == TARGET) assert_int_equal(*own, SENT);
}

static void all_read_from_each_other(void)
{
    *own = me;
    ARMCI_Barrier();
    assert_int_equal(ARMCI_GetValueInt(memory.at[next], next), next);
}

static void served_in_mpi_after_one_call(void)
{
    *own = OLD;
    ARMCI_Barrier();
    if (me == TARGET) ARMCI_GetValueInt(own, me);
    if (me == ORIGIN) assert_int_equal(get(), OLD);
    meet_in_mpi();
}

/* None of this waits for the target on MPI-TS. */
static void nothing_new_waits_for_a_target_in_mpi(void)
{
    /* Were each round to wait out the target's hold, the job would run out of time. */
    enum { PUTS = 100000, ROUNDS = 100 };
    ARMCI_Group alone;
    ARMCI_Group_create(1, (int[]){ORIGIN}, &alone);
    *own = 0;
    ARMCI_Barrier();
    if (me == ORIGIN) {
        for (int count = 0; count < PUTS; count++)
            ARMCI_Acc(ARMCI_ACC_INT, &one, &one, far, sizeof one, TARGET);
        ARMCI_WaitProc(TARGET);
        for (int round = 0; round < ROUNDS; round++) {
            ARMCI_Lock(0, ORIGIN);
            ARMCI_Acc(ARMCI_ACC_INT, &one, &one, far, sizeof one, TARGET);
            ARMCI_Unlock(0, ORIGIN);
        }
    }
    meet_in_mpi();
    ARMCI_Barrier();
    if (me == TARGET) assert_int_equal(*own, PUTS + ROUNDS);
    ARMCI_Barrier();
    for (int round = 0; me == ORIGIN && round < ROUNDS; round++) {
        void *base = NULL;
        put();
        armci_msg_group_barrier(&alone);
        armci_msg_group_igop(&(int){1}, 1, "+", &alone);
        ARMCI_Malloc_group(&base, 8, &alone);
        ARMCI_Free_group(base, &alone);
    }
    meet_in_mpi();
    if (me == TARGET) assert_int_equal(*own, PUTS + ROUNDS);
    ARMCI_Barrier();
    if (me == TARGET) assert_int_equal(*own, SENT);
    ARMCI_Group_free(&alone);
}

static void keep_order(void)
{
    void (*const steps[])(void) = {writes_wait_after_each_collective, reads_wait,
                                   locks_fences_and_signals_wait, clear_by_own_put,
                                   all_read_from_each_other};
    for (size_t index = 0; index < sizeof steps / sizeof *steps; index++) {
        steps[index]();
        ARMCI_Barrier();
    }
}

static void two_sided_order(void)
{
    begin();
    keep_order();
    served_in_mpi_after_one_call();
    end();
}

static void two_sided_target_in_mpi(void)
{
    begin();
    nothing_new_waits_for_a_target_in_mpi();
    end();
}

/* Longer than any bound, and than the timeout that it is run with. */
static void two_sided_slow_target(void)
{
    begin();
    read_waits_for_target(get, 2500000);
    end();
}

static void barrier_and_call(void)
{
    ARMCI_Barrier();
    ARMCI_WaitAll();
    meet_in_mpi();
}

static void manual_order(void)
{
    begin();
    keep_order();
    write_waits_for_target(barrier_and_call, put, false);
    *own = OLD;
    ARMCI_Barrier();
    if (me == ORIGIN) put();
    while (me == TARGET && *own != SENT) ARMCI_WaitAll();
    end();
}

/* Between neighbours, a put that does not wait is a store. */
static bool put_is_immediate(void)
{
    *own = OLD;
    ARMCI_Barrier();
    if (me == ORIGIN) put();
    meet_in_mpi();
    int arrived = *own == SENT;
    ARMCI_Barrier();
    armci_msg_bcast(&arrived, sizeof arrived, TARGET);
    return arrived;
}

static void one_sided_order(void)
{
    begin();
    for (int round = 0; round < 20; round++) assert_true(put_is_immediate());
    end();
}

static void unknown_order(void)
{
    begin();
    while (!write_waits_for_target(allocation, put, true)) continue;
    /* A program that needs one-sided progress gets it, and soon without the wait. */
    for (int round = 0; round < 3 || !put_is_immediate(); round++) {
        assert_in_range(round, 0, 40);
        *own = round;
        ARMCI_Barrier();
        if (me == ORIGIN) assert_int_equal(get(), round);
        meet_in_mpi();
    }
    end();
}

const struct step orders[] = {
    STEP(two_sided_order), STEP(two_sided_target_in_mpi), STEP(two_sided_slow_target),
    STEP(manual_order),    STEP(one_sided_order),         STEP(unknown_order),
    {NULL, NULL}};
