/*
 * ARMCI, as ofishim offers it to Global Arrays. The types, the constants and the calls that differ
 * between the ComEx and ARMCI-MPI ABIs are in the armci_abi.h beside this file.
 *
 * A call that fails ends the job with a message, so an int result is 0 unless said otherwise.
 * `proc` is a rank of the world group, and a remote address is the one that its owner uses.
 */
#ifndef OFISHIM_ARMCI_H
#define OFISHIM_ARMCI_H

#include <mpi.h>
#include <stdint.h>
#include <stdlib.h>

/* clang-format off */
#ifdef __cplusplus
#define ARMCI_BEGIN_DECLS extern "C" { _Pragma("GCC visibility push(default)")
#define ARMCI_END_DECLS _Pragma("GCC visibility pop") }
#else
#define ARMCI_BEGIN_DECLS _Pragma("GCC visibility push(default)")
#define ARMCI_END_DECLS _Pragma("GCC visibility pop")
#endif
/* clang-format on */

/* Declares ARMCI_name, which is weak, and PARMCI_name, which a profiler that replaces it calls. */
#define ARMCI_PROFILED(result, name, parameters)                                                   \
    result ARMCI_##name parameters;                                                                \
    result PARMCI_##name parameters

#define ARMCI_MAX_STRIDE_LEVEL 8
#define ARMCI_DOMAIN_SMP 0

typedef long armci_size_t;
typedef int armci_domain_t;

#include "armci_abi.h"

ARMCI_BEGIN_DECLS

/* Starting and stopping. MPI is started if need be. ARMCI_Init_mpi_comm returns 1. */
ARMCI_PROFILED(int, Init, (void));
ARMCI_PROFILED(int, Init_args, (int *argc, char ***argv));
ARMCI_PROFILED(int, Init_mpi_comm, (MPI_Comm comm));
ARMCI_PROFILED(int, Initialized, (void));
void ARMCI_Cleanup(void);
void ARMCI_Error(const char *message, int code);

/* Memory. Allocation is collective, and gives every member's address, or null for no bytes. */
ARMCI_PROFILED(int, Malloc, (void **bases, armci_size_t bytes));
ARMCI_PROFILED(int, Malloc_memdev, (void **bases, armci_size_t bytes, const char *device));
ARMCI_PROFILED(int, Malloc_group, (void **bases, armci_size_t bytes, ARMCI_Group *group));
ARMCI_PROFILED(int, Malloc_group_memdev,
               (void **bases, armci_size_t bytes, ARMCI_Group *group, const char *device));
ARMCI_PROFILED(int, Free, (void *base));
ARMCI_PROFILED(int, Free_memdev, (void *base));
ARMCI_PROFILED(int, Free_group, (void *base, ARMCI_Group *group));
ARMCI_PROFILED(void *, Malloc_local, (armci_size_t bytes));
ARMCI_PROFILED(int, Free_local, (void *base));
ARMCI_PROFILED(void, Copy, (void *src, void *dst, int bytes));
void ARMCI_Set_shm_limit(unsigned long bytes);
int ARMCI_Uses_shm(void);
int ARMCI_Uses_shm_grp(ARMCI_Group *group);
int ARMCI_Same_node(int proc);

/* Blocking transfers. Strides and count[0] are bytes. A flag is written after its data. */
ARMCI_PROFILED(int, Put, (void *src, void *dst, int bytes, int proc));
ARMCI_PROFILED(int, Get, (void *src, void *dst, int bytes, int proc));
ARMCI_PROFILED(int, Acc, (int type, void *scale, void *src, void *dst, int bytes, int proc));
ARMCI_PROFILED(int, PutS,
               (void *src, int *src_strides, void *dst, int *dst_strides, int *count, int levels,
                int proc));
ARMCI_PROFILED(int, GetS,
               (void *src, int *src_strides, void *dst, int *dst_strides, int *count, int levels,
                int proc));
ARMCI_PROFILED(int, AccS,
               (int type, void *scale, void *src, int *src_strides, void *dst, int *dst_strides,
                int *count, int levels, int proc));
ARMCI_PROFILED(int, PutV, (armci_giov_t lists[], int count, int proc));
ARMCI_PROFILED(int, GetV, (armci_giov_t lists[], int count, int proc));
ARMCI_PROFILED(int, AccV, (int type, void *scale, armci_giov_t lists[], int count, int proc));
ARMCI_PROFILED(int, Put_flag, (void *src, void *dst, int bytes, int *flag, int value, int proc));
ARMCI_PROFILED(int, PutS_flag,
               (void *src, int *src_strides, void *dst, int *dst_strides, int *count, int levels,
                int *flag, int value, int proc));
ARMCI_PROFILED(int, PutValueInt, (int value, void *dst, int proc));
ARMCI_PROFILED(int, PutValueLong, (long value, void *dst, int proc));
ARMCI_PROFILED(int, PutValueFloat, (float value, void *dst, int proc));
ARMCI_PROFILED(int, PutValueDouble, (double value, void *dst, int proc));
ARMCI_PROFILED(int, GetValueInt, (void *src, int proc));
ARMCI_PROFILED(long, GetValueLong, (void *src, int proc));
ARMCI_PROFILED(float, GetValueFloat, (void *src, int proc));
ARMCI_PROFILED(double, GetValueDouble, (void *src, int proc));
ARMCI_PROFILED(int, Rmw, (int operation, void *local, void *remote, int addend, int proc));

/* Non-blocking transfers. With a null handle, the next ARMCI_WaitAll or fence completes one. */
ARMCI_PROFILED(int, NbPut, (void *src, void *dst, int bytes, int proc, armci_hdl_t *handle));
ARMCI_PROFILED(int, NbGet, (void *src, void *dst, int bytes, int proc, armci_hdl_t *handle));
ARMCI_PROFILED(int, NbPutS,
               (void *src, int *src_strides, void *dst, int *dst_strides, int *count, int levels,
                int proc, armci_hdl_t *handle));
ARMCI_PROFILED(int, NbGetS,
               (void *src, int *src_strides, void *dst, int *dst_strides, int *count, int levels,
                int proc, armci_hdl_t *handle));
ARMCI_PROFILED(int, NbAccS,
               (int type, void *scale, void *src, int *src_strides, void *dst, int *dst_strides,
                int *count, int levels, int proc, armci_hdl_t *handle));
ARMCI_PROFILED(int, NbPutV, (armci_giov_t lists[], int count, int proc, armci_hdl_t *handle));
ARMCI_PROFILED(int, NbGetV, (armci_giov_t lists[], int count, int proc, armci_hdl_t *handle));
ARMCI_PROFILED(int, NbAccV,
               (int type, void *scale, armci_giov_t lists[], int count, int proc,
                armci_hdl_t *handle));
ARMCI_PROFILED(int, NbPutValueInt, (int value, void *dst, int proc, armci_hdl_t *handle));
ARMCI_PROFILED(int, NbPutValueLong, (long value, void *dst, int proc, armci_hdl_t *handle));
ARMCI_PROFILED(int, NbPutValueFloat, (float value, void *dst, int proc, armci_hdl_t *handle));
ARMCI_PROFILED(int, NbPutValueDouble, (double value, void *dst, int proc, armci_hdl_t *handle));

/* Completion. ARMCI_Test returns 0 once the transfer is complete. */
ARMCI_PROFILED(int, Wait, (armci_hdl_t * handle));
ARMCI_PROFILED(int, Test, (armci_hdl_t * handle));
ARMCI_PROFILED(int, WaitProc, (int proc));
ARMCI_PROFILED(int, WaitAll, (void));
ARMCI_PROFILED(void, Fence, (int proc));
ARMCI_PROFILED(void, AllFence, (void));
ARMCI_PROFILED(void, Barrier, (void));
void ARMCI_SET_AGGREGATE_HANDLE(armci_hdl_t *handle);
void ARMCI_UNSET_AGGREGATE_HANDLE(armci_hdl_t *handle);

/* Mutexes. Each rank says how many it hosts. */
ARMCI_PROFILED(int, Create_mutexes, (int count));
ARMCI_PROFILED(int, Destroy_mutexes, (void));
ARMCI_PROFILED(void, Lock, (int mutex, int proc));
ARMCI_PROFILED(void, Unlock, (int mutex, int proc));

/* Groups. `ranks` are those of the parent, or of the default group. Only members need call. */
void ARMCI_Group_create(int count, int *ranks, ARMCI_Group *group);
void ARMCI_Group_create_child(int count, int *ranks, ARMCI_Group *group, ARMCI_Group *parent);
void ARMCI_Group_free(ARMCI_Group *group);
int ARMCI_Group_rank(ARMCI_Group *group, int *rank);
void ARMCI_Group_size(ARMCI_Group *group, int *size);
void ARMCI_Group_set_default(ARMCI_Group *group);
void ARMCI_Group_get_default(ARMCI_Group *group);
void ARMCI_Group_get_world(ARMCI_Group *group);
int ARMCI_Absolute_id(ARMCI_Group *group, int rank);

/* Domains: equal blocks of consecutive ranks, each within one host. */
int armci_domain_count(armci_domain_t kind);
int armci_domain_nprocs(armci_domain_t kind, int domain);
int armci_domain_id(armci_domain_t kind, int proc);
int armci_domain_my_id(armci_domain_t kind);
int armci_domain_same_id(armci_domain_t kind, int proc);
int armci_domain_glob_proc_id(armci_domain_t kind, int domain, int rank_in_domain);

/* Local copies: "write" packs the strided memory into `packed`, and "read" unpacks. */
void armci_write_strided(void *strided, int levels, int *strides, int *count, char *packed);
void armci_read_strided(void *strided, int levels, int *strides, int *count, char *packed);

ARMCI_END_DECLS

#include "message.h"

#endif
