/* job surface | job LIFETIME | job WAIT | job MISTAKE | job LOSS | job ORDER */
#include "job.h"

#include <stdio.h>
#include <unistd.h>

int me, ranks, next, previous;

void learn_ranks(void)
{
    me = armci_msg_me();
    ranks = armci_msg_nproc();
    assert_in_range(ranks, 1, MOST_RANKS);
    next = (me + 1) % ranks;
    previous = (me + ranks - 1) % ranks;
}

struct shared share(size_t bytes)
{
    struct shared memory = {{NULL}};
    assert_int_equal(ARMCI_Malloc(memory.at, (armci_size_t)bytes), 0);
    memset(memory.at[me], 0, bytes);
    ARMCI_Barrier();
    return memory;
}

void unshare_all(struct shared *memory)
{
    assert_int_equal(ARMCI_Free(memory->at[me]), 0);
}

MPI_Comm comm_of(ARMCI_Group *group)
{
#ifdef ARMCI_MPI
    return group->comm;
#else
    return armci_group_comm(group);
#endif
}

void await_word(const int *word, int value)
{
    while (__atomic_load_n(word, __ATOMIC_ACQUIRE) != value) usleep(200);
}

static void run_surface(void)
{
    const struct step *const lists[] = {transfer_steps, group_steps, message_steps, abi_steps};
    for (size_t list = 0; list < sizeof lists / sizeof lists[0]; list++) {
        for (const struct step *step = lists[list]; step->name != NULL; step++) {
            if (me == 0) printf("%s\n", step->name);
            step->run();
            ARMCI_Barrier();
        }
    }
}

static const struct step *find(const struct step *steps, const char *name)
{
    while (steps->name != NULL && strcmp(steps->name, name) != 0) steps++;
    return steps->name != NULL ? steps : NULL;
}

int main(int argc, char **argv)
{
    /* A failed assertion ends its rank, and so the job, in place of leaving the others waiting. */
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    setvbuf(stdout, NULL, _IOLBF, 0);
    assert_int_equal(argc, 2);
    const struct step *lifetime = find(lifetimes, argv[1]);
    if (lifetime == NULL) lifetime = find(waits, argv[1]);
    const struct step *step = find(mistakes, argv[1]);
    if (step == NULL) step = find(losses, argv[1]);
    if (step == NULL) step = find(orders, argv[1]);
    if (lifetime != NULL) {
        lifetime->run();
    } else {
        MPI_Init(&argc, &argv);
        assert_int_equal(ARMCI_Init(), 0);
        learn_ranks();
        if (step != NULL) {
            step->run();
        } else if (strcmp(argv[1], "devices") == 0) {
            use_device_buffers();
        } else {
            assert_string_equal(argv[1], "surface");
            run_surface();
        }
        ARMCI_Finalize();
        MPI_Finalize();
    }
    if (me == 0) puts("finished");
    return 0;
}
