/* The part of armci.h that is particular to ARMCI-MPI's ABI, libarmci.so.1. Include armci.h. */
#ifndef OFISHIM_ARMCI_ABI_H
#define OFISHIM_ARMCI_ABI_H

#define ARMCI_MPI 3

enum ARMCI_Acc_e {
    ARMCI_ACC_INT,
    ARMCI_ACC_LNG,
    ARMCI_ACC_FLT,
    ARMCI_ACC_DBL,
    ARMCI_ACC_CPL,
    ARMCI_ACC_DCP
};
enum ARMCI_Rmw_e { ARMCI_FETCH_AND_ADD, ARMCI_FETCH_AND_ADD_LONG, ARMCI_SWAP, ARMCI_SWAP_LONG };
enum armci_type_e { ARMCI_INT, ARMCI_LONG, ARMCI_LONG_LONG, ARMCI_FLOAT, ARMCI_DOUBLE };
enum armci_scope_e { SCOPE_ALL, SCOPE_NODE, SCOPE_MASTERS };

/* A plain value: copies name the same group. Outside it, `rank` is -1 and `size` is 0. */
typedef struct {
    MPI_Comm comm;
    MPI_Comm reserved;
    const int *grp_to_abs;
    intptr_t id;
    int rank;
    int size;
} ARMCI_Group;

/*
 * Only `state` is used, so a handle from any release of ARMCI-MPI serves. The size is that of its
 * largest, so that a program compiled here can also run there.
 */
typedef struct armci_hdl_s {
    int state;
    MPI_Request reserved_request;
    void *reserved_pointer;
} armci_hdl_t;

typedef struct {
    void **src_ptr_array;
    void **dst_ptr_array;
    int bytes;
    int ptr_array_len;
} armci_giov_t;

ARMCI_BEGIN_DECLS

/* Transfers are safe from any thread, whichever level is asked for. */
ARMCI_PROFILED(int, Init_thread, (int level));
ARMCI_PROFILED(int, Init_thread_comm, (int level, MPI_Comm comm));
/* ARMCI stops once it has been finalized as often as it was started. The first ARMCI_Init after
 * ARMCI_Init_mpi_comm does not count, since GA_Initialize_comm makes both calls. */
ARMCI_PROFILED(int, Finalize, (void));

void ARMCI_INIT_HANDLE(armci_hdl_t *handle);
ARMCI_PROFILED(int, NbAcc,
               (int type, void *scale, void *src, void *dst, int bytes, int proc,
                armci_hdl_t *handle));

/* Bracket loads and stores on the caller's part of an allocation. */
ARMCI_PROFILED(void, Access_begin, (void *address));
ARMCI_PROFILED(void, Access_end, (void *address));

ARMCI_END_DECLS

#endif
