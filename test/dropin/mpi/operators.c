// Accumulates and atomics from all ranks at once, against MPI_Allreduce.
#include "job.h"

#include <complex.h>

// Rank 0's operand is there first, and the others are folded into it.
static void check_fold(const struct window *window, const void *operand, size_t bytes,
                       MPI_Datatype type, MPI_Op op, bool (*equal)(const void *, const void *))
{
    _Alignas(16) char expected[32] = {0};
    MPI_Allreduce(operand, expected, 1, type, op, MPI_COMM_WORLD);
    if (rank == 0) memcpy(window->base, operand, bytes);
    MPI_Win_fence(0, window->handle);
    if (rank != 0) MPI_Accumulate(operand, 1, type, 0, 0, 1, type, op, window->handle);
    MPI_Win_fence(0, window->handle);
    if (rank != 0) return;
    assert_true(equal != NULL ? equal(window->base, expected)
                              : memcmp(window->base, expected, bytes) == 0);
}

#define FOLD(Type, value, type, op, equal)                                                         \
    check_fold(&window, &(Type){value}, sizeof(Type), type, op, equal)

struct located {
    short value;
    int index;
};

static bool same_located(const void *one, const void *other)
{
    const struct located *left = one;
    const struct located *right = other;
    return left->value == right->value && left->index == right->index;
}

static bool same_long_double(const void *one, const void *other)
{
    return *(const long double *)one == *(const long double *)other;
}

// Values tie, and any padding must stay as rank 0 has it.
#define FOLD_PAIR(Value, Index, type, op)                                                          \
    do {                                                                                           \
        struct {                                                                                   \
            Value value;                                                                           \
            Index index;                                                                           \
        } pair;                                                                                    \
        memset(&pair, rank, sizeof pair);                                                          \
        pair.value = (Value)(rank % 2);                                                            \
        pair.index = (Index)-rank;                                                                 \
        check_fold(window, &pair, sizeof pair, type, op, NULL);                                    \
    } while (0)

static void check_pairs(const struct window *window, MPI_Op op)
{
    FOLD_PAIR(int, int, MPI_2INT, op);
    FOLD_PAIR(float, int, MPI_FLOAT_INT, op);
    FOLD_PAIR(double, int, MPI_DOUBLE_INT, op);
    FOLD_PAIR(long, int, MPI_LONG_INT, op);
    FOLD_PAIR(int, int, MPI_2INTEGER, op);
    FOLD_PAIR(float, float, MPI_2REAL, op);
    FOLD_PAIR(double, double, MPI_2DOUBLE_PRECISION, op);
}

// Exactly one rank finds the word free.
static void check_swap(const struct window *window, MPI_Datatype type)
{
    const int64_t free_word = 0;
    const int64_t taken = 1;
    int64_t before = 0;
    *(int64_t *)window->base = 0;
    MPI_Win_fence(0, window->handle);
    MPI_Compare_and_swap(&taken, &free_word, &before, type, 0, 0, window->handle);
    MPI_Win_fence(0, window->handle);
    MPI_Allreduce(MPI_IN_PLACE, &before, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    assert_int_equal(before, size - 1);
}

// Updates of a type that the library lacks wait at the origin, which must keep their data and their
// order.
static void check_many_serial_updates(const struct window *window)
{
    enum { ADDS = 3000 };
    MPI_Datatype type = MPI_C_LONG_DOUBLE_COMPLEX;
    long double complex value = 5;
    long double complex found = 0;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Win_lock_all(0, window->handle);
    for (int i = 0; i <= ADDS; i++, value = 1) {
        MPI_Raccumulate(&value, 1, type, next, 0, 1, type, i == 0 ? MPI_REPLACE : MPI_SUM,
                        window->handle, &request);
        wait_for(&request);
    }
    MPI_Fetch_and_op(&value, &found, type, next, 0, MPI_SUM, window->handle);
    MPI_Accumulate(&value, 1, type, next, 0, 1, type, MPI_SUM, window->handle);
    MPI_Win_flush(next, window->handle);
    MPI_Barrier(MPI_COMM_WORLD);
    assert_true(found == 5 + ADDS && *(long double complex *)window->base == 7 + ADDS);
    MPI_Win_unlock_all(window->handle);
}

void check_operators(void)
{
    struct window window = open_window(MPI_WIN_FLAVOR_ALLOCATE, 32);
    const MPI_Op ops[] = {MPI_SUM, MPI_PROD, MPI_MIN,  MPI_MAX, MPI_LAND,
                          MPI_LOR, MPI_LXOR, MPI_BAND, MPI_BOR, MPI_BXOR};
    const int number = 3 - 2 * rank;
    for (size_t i = 0; i < COUNT_OF(ops); i++) {
        FOLD(signed char, (signed char)number, MPI_SIGNED_CHAR, ops[i], NULL);
        FOLD(unsigned short, (unsigned short)(rank + 5), MPI_UNSIGNED_SHORT, ops[i], NULL);
        FOLD(int, number, MPI_INT, ops[i], NULL);
        FOLD(long, number, MPI_LONG, ops[i], NULL);
        if (i >= 4 && i < 7) FOLD(int, rank != 1, MPI_LOGICAL, ops[i], NULL);
        if (i >= 4) continue;
        FOLD(float, (float)number, MPI_FLOAT, ops[i], NULL);
        FOLD(long double, number, MPI_LONG_DOUBLE, ops[i], same_long_double);
        if (i < 2) FOLD(double complex, (double)number + I, MPI_C_DOUBLE_COMPLEX, ops[i], NULL);
    }
    if (!is_open_mpi()) FOLD(long double, rank, MPI_LONG_DOUBLE, MPI_LXOR, same_long_double);
    const struct located pair = {(short)(rank % 2), rank};
    check_fold(&window, &pair, sizeof pair, MPI_SHORT_INT, MPI_MAXLOC, same_located);
    check_pairs(&window, MPI_MAXLOC);
    check_pairs(&window, MPI_MINLOC);
    check_swap(&window, MPI_BYTE);
    check_swap(&window, MPI_LONG);
    check_swap(&window, MPI_LOGICAL);
    check_many_serial_updates(&window);
    close_window(&window);
}
