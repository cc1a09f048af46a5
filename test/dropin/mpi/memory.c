// The memory that MPI allocates for a window.
#include "job.h"

#include <stdio.h>
#include <unistd.h>

enum kind { ALLOCATED, SHARED, SHARED_WITH_GAPS, KINDS };

// Gives the caller's base. `alignment` is the hint's text.
static unsigned char *allocate(enum kind kind, MPI_Aint bytes, const char *alignment, MPI_Comm comm,
                               MPI_Win *handle)
{
    MPI_Info info = MPI_INFO_NULL;
    unsigned char *base = NULL;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_minimum_memory_alignment", alignment);
    if (kind == SHARED_WITH_GAPS) MPI_Info_set(info, "alloc_shared_noncontig", "true");
    (kind == ALLOCATED ? MPI_Win_allocate : MPI_Win_allocate_shared)(bytes, 1, info, comm,
                                                                     (void *)&base, handle);
    MPI_Info_free(&info);
    return base;
}

// A put that follows the call at once must not be cleared with the old bytes.
static void check_zeros(enum kind kind, MPI_Aint bytes, MPI_Comm comm, int own, int members)
{
    for (int round = 0; round < 3; round++) {
        MPI_Win handle = MPI_WIN_NULL;
        const unsigned char mark = 7;
        unsigned char *base = allocate(kind, bytes, "8", comm, &handle);
        MPI_Win_lock_all(MPI_MODE_NOCHECK, handle);
        MPI_Put(&mark, 1, MPI_BYTE, (own + 1) % members, bytes - 1, 1, MPI_BYTE, handle);
        MPI_Win_unlock_all(handle);
        MPI_Win_fence(0, handle);
        assert_true(base[0] == 0 && memcmp(base, base + 1, (size_t)bytes - 2) == 0);
        assert_int_equal(base[bytes - 1], mark);
        memset(base, 0xff, (size_t)bytes);
        MPI_Win_free(&handle);
    }
}

// The first of several ranks has no bytes, and the others ask for different alignments.
static void check_alignment(enum kind kind, long least, MPI_Comm comm, int own, int members)
{
    enum { BYTES = 100 };
    const int first = members > 1 ? 1 : 0;
    const long alignment = least << own;
    char text[32];
    (void)snprintf(text, sizeof text, "%ld", alignment);
    MPI_Win handle = MPI_WIN_NULL;
    unsigned char *base = allocate(kind, own < first ? 0 : BYTES, text, comm, &handle);
    if (own == first || (own > first && kind != SHARED))
        assert_int_equal((uintptr_t)base % (uintptr_t)alignment, 0);

    const unsigned char value = (unsigned char)(1 + own);
    MPI_Win_fence(0, handle);
    for (int other = first; other < members; other++)
        MPI_Put(&value, 1, MPI_BYTE, other, own, 1, MPI_BYTE, handle);
    MPI_Win_fence(0, handle);
    for (int other = 0; own >= first && other < members; other++)
        assert_int_equal(base[other], 1 + other);
    if (kind != ALLOCATED) {
        MPI_Aint bytes = 0;
        int unit = 0;
        unsigned char *theirs = NULL;
        MPI_Win_shared_query(handle, first, &bytes, &unit, (void *)&theirs);
        assert_true(bytes == BYTES && theirs[0] == 1);
    }
    MPI_Win_free(&handle);
}

static long resident_bytes(void)
{
    char text[128] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    assert_non_null(fgets(text, sizeof text, file));
    (void)fclose(file);
    return strtol(strchr(text, ' '), NULL, 10) * sysconf(_SC_PAGESIZE);
}

static void check_fresh_pages_are_not_touched(void)
{
    enum { BYTES = 16 << 20 };
    MPI_Win handle = MPI_WIN_NULL;
    const long before = resident_bytes();
    allocate(ALLOCATED, BYTES, "8", MPI_COMM_WORLD, &handle);
    assert_true(resident_bytes() - before < BYTES / 2);
    MPI_Win_free(&handle);
}

void check_memory(void)
{
    MPI_Comm host = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    for (enum kind kind = ALLOCATED; kind < KINDS; kind++) {
        MPI_Comm comm = kind == ALLOCATED ? MPI_COMM_WORLD : host;
        int own = 0;
        int members = 0;
        MPI_Comm_rank(comm, &own);
        MPI_Comm_size(comm, &members);
        check_zeros(kind, 1000, comm, own, members);
        check_zeros(kind, 1 << 20, comm, own, members);
        const long alignments[] = {96, 4096, 1 << 21};
        for (size_t i = 0; i < COUNT_OF(alignments); i++)
            check_alignment(kind, alignments[i], comm, own, members);
    }
    MPI_Comm_free(&host);
    check_fresh_pages_are_not_touched();
}
