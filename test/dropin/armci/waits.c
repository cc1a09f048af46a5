/* How the drop-in's waits treat the program's MPI, and a rank that is slow. Each starts MPI. */
#include "job.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

static pthread_t main_thread;
static atomic_int probes_by_other_threads;
static unsigned pause_in_next_send;

__attribute__((visibility("default"))) int PMPI_Iprobe(int source, int tag, MPI_Comm comm,
                                                       int *found, MPI_Status *status)
{
    static _Atomic(__typeof__(PMPI_Iprobe) *) real;
    if (real == NULL) real = __extension__(__typeof__(PMPI_Iprobe) *) dlsym(RTLD_NEXT, __func__);
    if (!pthread_equal(pthread_self(), main_thread)) probes_by_other_threads++;
    return real(source, tag, comm, found, status);
}

__attribute__((visibility("default"))) int MPI_Isend(const void *data, int count, MPI_Datatype type,
                                                     int to, int tag, MPI_Comm comm,
                                                     MPI_Request *request)
{
    if (pause_in_next_send > 0) sleep(pause_in_next_send);
    pause_in_next_send = 0;
    return PMPI_Isend(data, count, type, to, tag, comm, request);
}

static void start(int thread_level)
{
    int provided = 0;
    main_thread = pthread_self();
    MPI_Init_thread(NULL, NULL, thread_level, &provided);
    assert_int_equal(provided, thread_level);
    ARMCI_Init();
    learn_ranks();
    ARMCI_Create_mutexes(1);
}

static void finish(void)
{
    ARMCI_Destroy_mutexes();
    ARMCI_Finalize();
    MPI_Finalize();
}

static void take_lock(void)
{
    ARMCI_Lock(0, 1);
    ARMCI_Unlock(0, 1);
}

static void give_lock(void)
{
    ARMCI_Unlock(0, 1);
}

static void lock_on_rank_1(void)
{
    ARMCI_Barrier();
    if (me == 1) ARMCI_Lock(0, 1);
    ARMCI_Barrier();
}

#ifndef ARMCI_MPI
static void await_notice(void)
{
    armci_notify_wait(1, NULL);
}

static void give_notice(void)
{
    armci_notify(0);
}
#endif

static struct shared memory;

static void get(void)
{
    ARMCI_GetValueInt(memory.at[1], 1);
}

/* Rank 1 ends rank 0's wait only once it has a message that is too long to arrive unaided. */
static void moves_message(void (*wait)(void), void (*end_wait)(void))
{
    static char message[1 << 20];
    if (me == 0) {
        MPI_Request request = MPI_REQUEST_NULL;
        message[sizeof message - 1] = 1;
        MPI_Isend(message, sizeof message, MPI_CHAR, 1, 1, MPI_COMM_WORLD, &request);
        wait();
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        message[sizeof message - 1] = 0;
        MPI_Recv(message, sizeof message, MPI_CHAR, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        assert_int_equal(message[sizeof message - 1], 1);
        end_wait();
    }
}

static void waits_move_messages(void)
{
    start(MPI_THREAD_SINGLE);
    memory = share(sizeof(int));
    moves_message(get, ARMCI_AllFence);
    moves_message(ARMCI_Barrier, ARMCI_Barrier);
    lock_on_rank_1();
    moves_message(take_lock, give_lock);
#ifndef ARMCI_MPI
    moves_message(await_notice, give_notice);
#endif
    finish();
}

static void *wait_for_lock(void *sends)
{
    if (sends != NULL) {
        moves_message(take_lock, give_lock);
    } else if (me == 0) {
        take_lock();
    } else {
        usleep(50000);
        give_lock();
    }
    return NULL;
}

static void wait_on_a_thread(int thread_level)
{
    const bool may_call_mpi = thread_level != MPI_THREAD_FUNNELED;
    pthread_t thread;
    start(thread_level);
    lock_on_rank_1();
    pthread_create(&thread, NULL, wait_for_lock, may_call_mpi ? &thread : NULL);
    pthread_join(thread, NULL);
    if (!may_call_mpi) assert_int_equal(probes_by_other_threads, 0);
    finish();
}

static void funneled_thread_waits(void)
{
    wait_on_a_thread(MPI_THREAD_FUNNELED);
}

static void serialized_thread_waits(void)
{
    wait_on_a_thread(MPI_THREAD_SERIALIZED);
}

static void one_rank_starts_slowly(void)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &me);
    if (me == 1) pause_in_next_send = 11;
    ARMCI_Init();
    assert_int_equal(pause_in_next_send, 0);
    ARMCI_Finalize();
    MPI_Finalize();
}

const struct step waits[] = {STEP(waits_move_messages),
                             STEP(funneled_thread_waits),
                             STEP(serialized_thread_waits),
                             STEP(one_rank_starts_slowly),
                             {NULL, NULL}};
