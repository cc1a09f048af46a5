// The little of MPI that doctor needs. bin/ofishim is tied to no MPI, so these calls are compiled
// for each family, as lib/ofishim/MPI/doctor.so. They use MPI_COMM_WORLD, whose errors are fatal.
#pragma once

struct mpi_calls {
    void (*start)(int *rank, int *size);
    void (*send)(int rank, const void *bytes, int length);
    int (*probe)(int rank); // The length of the next message from `rank`; -1 if none has come.
    void (*receive)(int rank, void *bytes, int length);
    void (*finish)(void);
    void (*abort)(int status);
};

#define MPI_CALLS_FILE "doctor.so"
#define MPI_CALLS_SYMBOL "ofishim_doctor_mpi_calls"
