/* The part of armci.h that is particular to ComEx's ABI, libarmci.so.0. Include armci.h instead. */
#ifndef OFISHIM_ARMCI_ABI_H
#define OFISHIM_ARMCI_ABI_H

#define ARMCI_ACC_OFF 36
#define ARMCI_ACC_INT 37
#define ARMCI_ACC_DBL 38
#define ARMCI_ACC_FLT 39
#define ARMCI_ACC_CPL 40
#define ARMCI_ACC_DCP 41
#define ARMCI_ACC_LNG 42

#define ARMCI_SWAP 10
#define ARMCI_SWAP_LONG 11
#define ARMCI_FETCH_AND_ADD 12
#define ARMCI_FETCH_AND_ADD_LONG 13

#define ARMCI_INT (-99)
#define ARMCI_LONG (-101)
#define ARMCI_LONG_LONG (-102)
#define ARMCI_FLOAT (-306)
#define ARMCI_DOUBLE (-307)

#define SCOPE_ALL 333
#define SCOPE_NODE 337
#define SCOPE_MASTERS 339

typedef int ARMCI_Group;

/* A handle needs no preparing. */
typedef int armci_hdl_t;
#define ARMCI_INIT_HANDLE(handle)

typedef struct {
    void **src_ptr_array;
    void **dst_ptr_array;
    int ptr_array_len;
    int bytes;
} armci_giov_t;

/* Describes memory from ARMCI_Memget. Any rank that is sent a copy can attach to it. */
typedef struct armci_meminfo_ds {
    char *armci_addr;
    char *addr;
    size_t size;
    int cpid;
    long idlist[128];
} armci_meminfo_t;

ARMCI_BEGIN_DECLS

extern MPI_Comm ARMCI_COMM_WORLD;
MPI_Comm armci_group_comm(ARMCI_Group *group);

/* The first call stops ARMCI, however often it was started. */
ARMCI_PROFILED(void, Finalize, (void));
void armci_msg_init(int *argc, char ***argv);
void armci_msg_finalize(void);

/* Whether `proc` is in the caller's domain. */
int armci_sameclusnode(int proc);
/* Ends the job for a failed assertion. */
int dassertp_fail(const char *condition, const char *file, const char *function, unsigned line,
                  int code);

ARMCI_PROFILED(void, GroupFence, (ARMCI_Group * group));
ARMCI_PROFILED(int, PutS_flag_dir,
               (void *src, int *src_strides, void *dst, int *dst_strides, int *count, int levels,
                int *flag, int value, int proc));

/* Memory that one rank allocates alone. The owner frees it with ARMCI_Memctl. */
ARMCI_PROFILED(void, Memget, (size_t bytes, armci_meminfo_t *info, int flags));
ARMCI_PROFILED(void *, Memat, (armci_meminfo_t * info, long offset));
ARMCI_PROFILED(void, Memdt, (armci_meminfo_t * info, long offset));
ARMCI_PROFILED(void, Memctl, (armci_meminfo_t * info));

/* A signal that follows the caller's earlier writes to `proc`. Returns how many it has sent. */
int armci_notify(int proc);
int parmci_notify(int proc);
/* Waits for the next signal from `proc`, and stores and returns its number. */
int armci_notify_wait(int proc, int *number);
int parmci_notify_wait(int proc, int *number);

ARMCI_END_DECLS

#endif
