/* The calls that message_steps.h needs, on an MPI's own two-sided calls. */
#pragma once

#include <mpi.h>
#include <stddef.h>

typedef struct {
    int peer;
} Link;

typedef MPI_Request Request;

static inline void send_message(Link link, int tag, const void *data, size_t bytes)
{
    MPI_Send(data, (int)bytes, MPI_BYTE, link.peer, tag, MPI_COMM_WORLD);
}

static inline void receive_message(Link link, int tag, void *data, size_t bytes)
{
    MPI_Recv(data, (int)bytes, MPI_BYTE, link.peer, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static inline void start_send(Link link, int tag, void *data, size_t bytes, Request *request)
{
    MPI_Isend(data, (int)bytes, MPI_BYTE, link.peer, tag, MPI_COMM_WORLD, request);
}

static inline void start_receive(Link link, int tag, void *data, size_t bytes, Request *request)
{
    MPI_Irecv(data, (int)bytes, MPI_BYTE, link.peer, tag, MPI_COMM_WORLD, request);
}

static inline void wait_for(Request *requests, int count)
{
    /* GCC takes MPICH's constant for an array of no elements. */
    MPI_Status *volatile no_statuses = MPI_STATUSES_IGNORE;
    MPI_Waitall(count, requests, no_statuses);
}
