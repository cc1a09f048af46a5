// Windows and buffers on a GPU.
#include "job.h"
#include "support/gpu.h"

enum { COUNT = 1000 };

struct contents {
    long double wide;                  // No GPU has this type,
    long double _Complex wide_complex; // and the library does not have this.
    double numbers[COUNT];
    int counter;
    _Bool flag;
};

static void check_window(MPI_Win window, MPI_Aint start, const struct contents *own)
{
    struct contents given = {.wide = 1.5L, .wide_complex = 2.5L, .counter = 7, .flag = true};
    for (int i = 0; i < COUNT; i++) given.numbers[i] = rank + i;
    struct contents *buffers = (struct contents *)gpu_allocate(rank, 2 * sizeof given);
    gpu_copy(&buffers[0], &given, sizeof given);
    gpu_copy(&buffers[1], own, sizeof given);
    MPI_Datatype even = MPI_DATATYPE_NULL;
    MPI_Type_vector(COUNT / 2, 1, 2, MPI_DOUBLE, &even);
    MPI_Type_commit(&even);
#define AT(member) (start + (MPI_Aint)offsetof(struct contents, member))

    MPI_Win_fence(0, window);
    MPI_Put(buffers->numbers, COUNT, MPI_DOUBLE, next, AT(numbers), COUNT, MPI_DOUBLE, window);
    MPI_Win_fence(0, window);
    MPI_Accumulate(buffers->numbers, 1, even, next, AT(numbers), 1, even, MPI_SUM, window);
    for (int i = 0; i < 2; i++) {
        MPI_Accumulate(&buffers->wide, 1, MPI_LONG_DOUBLE, next, AT(wide), 1, MPI_LONG_DOUBLE,
                       MPI_SUM, window);
        MPI_Accumulate(&buffers->wide_complex, 1, MPI_C_LONG_DOUBLE_COMPLEX, next, AT(wide_complex),
                       1, MPI_C_LONG_DOUBLE_COMPLEX, MPI_SUM, window);
    }
    MPI_Fetch_and_op(&buffers->counter, &buffers[1].counter, MPI_INT, next, AT(counter), MPI_MAX,
                     window);
    MPI_Compare_and_swap(&buffers->flag, &buffers[1].flag, &given.flag, MPI_C_BOOL, next, AT(flag),
                         window);
    MPI_Win_fence(0, window);
    MPI_Get(buffers[1].numbers, COUNT, MPI_DOUBLE, next, AT(numbers), COUNT, MPI_DOUBLE, window);
    MPI_Win_fence(0, window);

    struct contents found;
    gpu_copy(&found, own, sizeof found);
    assert_true(found.wide == 3 && found.wide_complex == 5 && found.counter == 7 && found.flag &&
                !given.flag);
    for (int i = 0; i < COUNT; i++) assert_true(found.numbers[i] == (previous + i) * (2 - i % 2));
    gpu_copy(&found, &buffers[1], sizeof found);
    for (int i = 0; i < COUNT; i++) assert_true(found.numbers[i] == (rank + i) * (2 - i % 2));
    MPI_Type_free(&even);
    assert_int_equal(MPI_Win_free(&window), MPI_SUCCESS);
    gpu_free(buffers);
}

void check_devices(void)
{
    static const struct contents zeros;
    struct contents *own = (struct contents *)gpu_allocate(rank, sizeof zeros);
    MPI_Win window = MPI_WIN_NULL;
    gpu_copy(own, &zeros, sizeof zeros);
    MPI_Win_create(own, sizeof zeros, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    check_window(window, 0, own);

    const MPI_Aint start = (MPI_Aint)own;
    MPI_Aint next_start = 0;
    gpu_copy(own, &zeros, sizeof zeros);
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_attach(window, own, sizeof zeros);
    MPI_Sendrecv(&start, 1, MPI_AINT, previous, 0, &next_start, 1, MPI_AINT, next, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    check_window(window, next_start, own);
    gpu_free(own);
}
