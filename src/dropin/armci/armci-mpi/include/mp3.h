/* Short names for MPI's calls, which test programs written for ARMCI and Global Arrays use. */
#ifndef OFISHIM_ARMCI_MP3_H
#define OFISHIM_ARMCI_MP3_H

#include <mpi.h>

/* These three take the variables of main, not their addresses. */
#define MP_INIT(argc, argv) MPI_Init(&(argc), &(argv))
#define ARMCI_INIT(argc, argv) ARMCI_Init()
#define GA_INIT(argc, argv) GA_Initialize()
#define MP_FINALIZE() MPI_Finalize()

/* Each stores its answer in an int. */
#define MP_MYID(rank) MPI_Comm_rank(MPI_COMM_WORLD, (rank))
#define MP_PROCS(size) MPI_Comm_size(MPI_COMM_WORLD, (size))

#define MP_BARRIER() MPI_Barrier(MPI_COMM_WORLD)
#define MP_TIMER() MPI_Wtime()

#endif
