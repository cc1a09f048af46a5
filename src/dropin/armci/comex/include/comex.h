/*
 * ComEx, as ofishim offers it. It shares its state and its groups with ARMCI.
 *
 * A call that fails ends the job with a message, so an int result is COMEX_SUCCESS, except that of
 * comex_initialized. `proc` is a rank of `group`. Strides and count[0] are bytes.
 */
#ifndef OFISHIM_COMEX_H
#define OFISHIM_COMEX_H

#include <mpi.h>
#include <stdlib.h>

#define COMEX_SUCCESS 0
#define COMEX_FAILURE 1

#define COMEX_GROUP_WORLD 0
#define COMEX_GROUP_NULL (-1)

#define COMEX_SWAP 10
#define COMEX_SWAP_LONG 11
#define COMEX_FETCH_AND_ADD 12
#define COMEX_FETCH_AND_ADD_LONG 13

#define COMEX_ACC_OFF 36
#define COMEX_ACC_INT 37
#define COMEX_ACC_DBL 38
#define COMEX_ACC_FLT 39
#define COMEX_ACC_CPL 40
#define COMEX_ACC_DCP 41
#define COMEX_ACC_LNG 42

#define COMEX_MAX_STRIDE_LEVEL 8

typedef int comex_group_t;
typedef int comex_request_t;

typedef struct {
    void **src;
    void **dst;
    int count;
    int bytes;
} comex_giov_t;

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

int comex_init(void);
int comex_init_args(int *argc, char ***argv);
int comex_init_comm(MPI_Comm comm);
int comex_initialized(void);
int comex_finalize(void);
void comex_error(const char *message, int code);

int comex_group_create(int count, int *ranks, comex_group_t parent, comex_group_t *group);
int comex_group_free(comex_group_t group);
int comex_group_rank(comex_group_t group, int *rank);
int comex_group_size(comex_group_t group, int *size);
int comex_group_comm(comex_group_t group, MPI_Comm *comm);
int comex_group_translate_world(comex_group_t group, int rank, int *world_rank);
int comex_group_translate_ranks(int count, comex_group_t from, int *ranks, comex_group_t to,
                                int *translated);

int comex_malloc(void **bases, size_t bytes, comex_group_t group);
int comex_malloc_mem_dev(void **bases, size_t bytes, comex_group_t group, const char *device);
int comex_free(void *base, comex_group_t group);
int comex_free_dev(void *base, comex_group_t group);
void *comex_malloc_local(size_t bytes);
int comex_free_local(void *base);

int comex_put(void *src, void *dst, int bytes, int proc, comex_group_t group);
int comex_get(void *src, void *dst, int bytes, int proc, comex_group_t group);
int comex_acc(int type, void *scale, void *src, void *dst, int bytes, int proc,
              comex_group_t group);
int comex_puts(void *src, int *src_strides, void *dst, int *dst_strides, int *count, int levels,
               int proc, comex_group_t group);
int comex_gets(void *src, int *src_strides, void *dst, int *dst_strides, int *count, int levels,
               int proc, comex_group_t group);
int comex_accs(int type, void *scale, void *src, int *src_strides, void *dst, int *dst_strides,
               int *count, int levels, int proc, comex_group_t group);
int comex_putv(comex_giov_t *lists, int count, int proc, comex_group_t group);
int comex_getv(comex_giov_t *lists, int count, int proc, comex_group_t group);
int comex_accv(int type, void *scale, comex_giov_t *lists, int count, int proc,
               comex_group_t group);
int comex_rmw(int operation, void *local, void *remote, int addend, int proc, comex_group_t group);

int comex_nbput(void *src, void *dst, int bytes, int proc, comex_group_t group,
                comex_request_t *request);
int comex_nbget(void *src, void *dst, int bytes, int proc, comex_group_t group,
                comex_request_t *request);
int comex_nbacc(int type, void *scale, void *src, void *dst, int bytes, int proc,
                comex_group_t group, comex_request_t *request);
int comex_nbputs(void *src, int *src_strides, void *dst, int *dst_strides, int *count, int levels,
                 int proc, comex_group_t group, comex_request_t *request);
int comex_nbgets(void *src, int *src_strides, void *dst, int *dst_strides, int *count, int levels,
                 int proc, comex_group_t group, comex_request_t *request);
int comex_nbaccs(int type, void *scale, void *src, int *src_strides, void *dst, int *dst_strides,
                 int *count, int levels, int proc, comex_group_t group, comex_request_t *request);
int comex_nbputv(comex_giov_t *lists, int count, int proc, comex_group_t group,
                 comex_request_t *request);
int comex_nbgetv(comex_giov_t *lists, int count, int proc, comex_group_t group,
                 comex_request_t *request);
int comex_nbaccv(int type, void *scale, comex_giov_t *lists, int count, int proc,
                 comex_group_t group, comex_request_t *request);

/* comex_test stores 0 in `pending` once the transfer is complete. */
int comex_wait(comex_request_t *request);
int comex_test(comex_request_t *request, int *pending);
int comex_wait_proc(int proc, comex_group_t group);
int comex_wait_all(comex_group_t group);
int comex_fence_proc(int proc, comex_group_t group);
int comex_fence_all(comex_group_t group);
int comex_barrier(comex_group_t group);

int comex_create_mutexes(int count);
int comex_destroy_mutexes(void);
int comex_lock(int mutex, int proc);
int comex_unlock(int mutex, int proc);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
