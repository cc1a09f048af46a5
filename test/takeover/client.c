// Each rank writes to its neighbour, through calls that ComEx and ARMCI-MPI declare alike.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int ARMCI_Init(void), ARMCI_Malloc(void **, long), ARMCI_Put(void *, void *, int, int);
void ARMCI_Barrier(void), ARMCI_Finalize(void);
#ifdef COMEX
int ARMCI_Novelty(void);
extern MPI_Comm ARMCI_COMM_WORLD;
#else
#define ARMCI_Novelty()
#define ARMCI_COMM_WORLD MPI_COMM_WORLD
#endif

int run(int calls_novelty)
{
    MPI_Init(NULL, NULL);
#ifdef OLDER
    int armci_msg_nproc(void),
        dassertp_fail(const char *, const char *, const char *, unsigned, int);
    printf("%d ranks before ARMCI_Init\n", armci_msg_nproc());
    if (calls_novelty) dassertp_fail("1 < 0", "client.c", "run", 7, 9);
#endif
    ARMCI_Init();
    int rank = 0;
    int size = 0;
    MPI_Comm_rank(ARMCI_COMM_WORLD, &rank);
    MPI_Comm_size(ARMCI_COMM_WORLD, &size);
    if (calls_novelty) ARMCI_Novelty();
    void **words = calloc((size_t)size, sizeof *words);
    ARMCI_Malloc(words, sizeof size);
#ifdef CLEARS_LATE // Right only on MPI-TS, where the neighbour's put waits for this rank's next
                   // call.
    if (rank == 0) usleep(300000);
    *(int *)words[rank] = 0;
#endif
    int value = rank + 1;
    ARMCI_Put(&value, words[(rank + 1) % size], sizeof value, (rank + 1) % size);
    ARMCI_Barrier();
    if (rank == 0) printf("the last rank is number %d\n", *(int *)words[0]);
    free(words);
    ARMCI_Finalize();
    return MPI_Finalize();
}

int main(int argc, char **argv)
{
    (void)argv;
    return run(argc > 1);
}
