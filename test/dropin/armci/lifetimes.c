/* The ways in which programs start and stop ARMCI. */
#include "job.h"

#include <unistd.h>

/* Leaves its allocation, as TCGMSG does. */
static struct shared greet_next(void)
{
    learn_ranks();
    struct shared memory = share(sizeof(int));
    ARMCI_PutValueInt(me + 1, memory.at[next], next);
    ARMCI_Barrier();
    assert_int_equal(*(int *)memory.at[me], previous + 1);
    return memory;
}

static void like_nwchem(void)
{
    assert_int_equal(ARMCI_Initialized(), 0);
    assert_int_equal(ARMCI_Init_args(NULL, NULL), 0);
    greet_next();
    assert_int_equal(ARMCI_Init(), 0);
    ARMCI_Cleanup();
    greet_next();
    ARMCI_Finalize();
#ifdef ARMCI_MPI
    assert_int_equal(ARMCI_Initialized(), 1);
    greet_next();
#else
    assert_int_equal(ARMCI_Initialized(), 0);
#endif
    ARMCI_Finalize();
    assert_int_equal(ARMCI_Initialized(), 0);
    ARMCI_Finalize();
}

static void like_ga_initialize_comm(void)
{
    int world_rank = 0;
    int world_size = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world_size);
    MPI_Comm half;
    MPI_Comm_split(MPI_COMM_WORLD, world_rank % 2, 0, &half);
    assert_int_equal(ARMCI_Init_mpi_comm(half), 1);
    MPI_Comm_free(&half);
    assert_int_equal(ARMCI_Init(), 0);
    greet_next();
    assert_int_equal(me, world_rank / 2);
    assert_int_equal(ranks, (world_size + 1 - world_rank % 2) / 2);
    ARMCI_Finalize();
    assert_int_equal(ARMCI_Initialized(), 0);
}

static void restarts(void)
{
    like_nwchem();
    like_ga_initialize_comm();
    /* The last start is never matched: MPI's end has to do. */
#ifdef ARMCI_MPI
    assert_int_equal(ARMCI_Init_thread(MPI_THREAD_SINGLE), 0);
    greet_next();
    MPI_Finalize();
#else
    armci_msg_init(NULL, NULL);
    ARMCI_Init();
    greet_next();
    armci_msg_finalize();
#endif
    assert_int_equal(ARMCI_Initialized(), 0);
}

/* Rank 0 has returned from ARMCI_Finalize before rank 1 makes its last use of rank 0's memory. */
static void one_rank_is_late(void)
{
    ARMCI_Init();
    struct shared memory = greet_next();
    if (me == 1) {
        for (int sent = 0; sent == 0; usleep(10000)) {
            MPI_Iprobe(0, 0, MPI_COMM_WORLD, &sent, MPI_STATUS_IGNORE);
        }
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        assert_int_equal(ARMCI_GetValueInt(memory.at[0], 0), ranks);
    }
    ARMCI_Finalize();
    if (me == 0) MPI_Send(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
    ARMCI_Init();
    greet_next();
    ARMCI_Finalize();
    MPI_Finalize();
}

static void put_before_init(void)
{
    MPI_Init(NULL, NULL);
    ARMCI_Put(&me, &me, sizeof me, 0);
}

const struct step lifetimes[] = {
    STEP(restarts), STEP(one_rank_is_late), STEP(put_before_init), {NULL, NULL}};
