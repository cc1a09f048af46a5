/**
 * @file
 * Groups from MPI communicators. Header-only, so that the library itself needs no MPI and this
 * works with whichever one the caller is compiled for.
 */
#ifndef OFISHIM_MPI_H
#define OFISHIM_MPI_H

#include <ofishim/context.h>

#include <limits.h>
#include <mpi.h>

/** The ::ofishim_allgather of ofishim_mpi_group(). Returns MPI's error code. */
static inline int ofishim_mpi_allgather(void *user, const void *mine, void *all, size_t length)
{
    int finalized = 0;
    MPI_Finalized(&finalized);
    if (finalized) return MPI_ERR_OTHER;
    if (length > INT_MAX) return MPI_ERR_COUNT;
    return MPI_Allgather(mine, (int)length, MPI_BYTE, all, (int)length, MPI_BYTE,
                         MPI_Comm_f2c((MPI_Fint)(intptr_t)user));
}

/**
 * The ranks of the intracommunicator @p comm as a group. Sends nothing, and there is nothing to
 * free. The library's collective calls on the group count as collectives on @p comm, which must not
 * be freed before what is made with it. After MPI_Finalize they return ::OFISHIM_ERR_ALLGATHER, and
 * still free what they were to free, so a C++ destructor may run then. A null communicator or an
 * intercommunicator gives a group of size 0, which every call refuses with ::OFISHIM_ERR_ARGUMENT.
 *
 * @par Threads
 * The library calls MPI only on the thread that made a collective call, so any thread level serves.
 */
static inline ofishim_group ofishim_mpi_group(MPI_Comm comm)
{
    ofishim_group group = {sizeof(ofishim_group), 0, 0, ofishim_mpi_allgather, NULL};
    int is_inter = 1;
    if (comm != MPI_COMM_NULL && MPI_Comm_test_inter(comm, &is_inter) == MPI_SUCCESS && !is_inter) {
        MPI_Comm_rank(comm, &group.rank);
        MPI_Comm_size(comm, &group.size);
        /* The handle travels by value, so the caller need not keep its variable alive. */
        group.user = (void *)(intptr_t)MPI_Comm_c2f(comm);
    }
    return group;
}

#endif
