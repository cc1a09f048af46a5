// The MPI functions that the preloaded library passes to the MPI drop-in, each with its number of
// arguments. Those and its result are integers or pointers, whichever MPI it is.
#pragma once

// The drop-in is loaded by the first of these.
#define MPI_WINDOW_MAKERS(X)                                                                       \
    X(Win_allocate, 6) X(Win_allocate_shared, 6) X(Win_create, 6) X(Win_create_dynamic, 3)
#define MPI_SPAWNERS(X) X(Comm_spawn, 8) X(Comm_spawn_multiple, 9)
#define MPI_CALLBACK_MAKERS(X) X(Win_create_keyval, 4) X(Win_create_errhandler, 2)
// These matter only in a program that may create a window later.
#define MPI_WINDOW_PRELUDES(X) X(Alloc_mem, 3) X(Comm_idup, 3) X(Comm_idup_with_info, 4)

// clang-format off
// These go straight to the MPI while no window is the drop-in's.
#define MPI_WINDOW_ACCESSES(X)                                                                     \
    X(Win_fence, 2) X(Win_post, 3) X(Win_start, 3) X(Win_complete, 1) X(Win_wait, 1)               \
    X(Win_test, 2) X(Win_lock, 4) X(Win_unlock, 2) X(Win_lock_all, 2) X(Win_unlock_all, 1)         \
    X(Win_sync, 1) X(Win_flush, 2) X(Win_flush_all, 1) X(Win_flush_local, 2)                       \
    X(Win_flush_local_all, 1) X(Put, 8) X(Get, 8) X(Accumulate, 9) X(Get_accumulate, 12)           \
    X(Rput, 9) X(Rget, 9) X(Raccumulate, 10) X(Rget_accumulate, 13) X(Fetch_and_op, 7)             \
    X(Compare_and_swap, 7)
#define MPI_WINDOW_USERS(X)                                                                        \
    X(Finalize, 0) X(Win_free, 1) X(Win_attach, 3) X(Win_detach, 2) X(Win_shared_query, 5)         \
    X(Win_get_attr, 4) X(Win_get_group, 2) X(Free_mem, 1) MPI_WINDOW_ACCESSES(X)

// These matter only for a window whose handle the MPI could not make.
#define MPI_HANDLE_USERS(X)                                                                        \
    X(Win_set_attr, 3) X(Win_delete_attr, 2) X(Win_free_keyval, 1) X(Win_set_name, 2)              \
    X(Win_get_name, 3) X(Win_set_info, 2) X(Win_get_info, 2) X(Win_set_errhandler, 2)              \
    X(Win_get_errhandler, 2) X(Win_call_errhandler, 2) X(Errhandler_free, 1)

#define MPI_REQUEST_OBSERVERS(X)                                                                   \
    X(Request_get_status, 3) X(Request_get_status_all, 4) X(Request_get_status_any, 5)             \
    X(Request_get_status_some, 5)
// clang-format on
#define MPI_FORTRAN_CONVERTERS(X) X(Win_c2f, 1) X(Win_f2c, 1)
#define MPI_INTEGER_CONVERTERS(X) X(Win_toint, 1) X(Win_fromint, 1)

// MPI 4's forms with large counts.
#define MPI_LARGE_WINDOW_MAKERS(X)                                                                 \
    X(Win_allocate_c, 6) X(Win_allocate_shared_c, 6) X(Win_create_c, 6)

#define MPI_LARGE_WINDOW_USERS(X)                                                                  \
    X(Win_shared_query_c, 5)                                                                       \
    X(Put_c, 8)                                                                                    \
    X(Get_c, 8)                                                                                    \
    X(Accumulate_c, 9)                                                                             \
    X(Get_accumulate_c, 12) X(Rput_c, 9) X(Rget_c, 9) X(Raccumulate_c, 10) X(Rget_accumulate_c, 13)

// Fortran's MPI_WIN_GET_ATTR calls no C binding. These are its names in Open MPI and MPICH.
// clang-format off
#define MPI_FORTRAN_ATTRIBUTE_GETTERS(X)                                                           \
    X(mpi_win_get_attr_) X(pmpi_win_get_attr_) X(ompi_win_get_attr_f) X(mpi_win_get_attr_f08_)     \
    X(pmpir_win_get_attr_f08_)
// clang-format on

// The drop-in's file in lib/ofishim/MPI, and its one export:
//   _Atomic(void *) *find(const char *name, void *(*find_original)(const char *name))
// gives the word that holds the function for a name such as "Put", or null. It is to be read for
// each call. "fortran_attribute" is for the getters.
#define MPI_DROP_IN_FILE "mpi-windows.so"
#define MPI_DROP_IN_FINDER "ofishim_mpi_find"
