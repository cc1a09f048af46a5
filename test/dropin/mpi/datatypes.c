// Seeded random datatypes, against what MPI_Pack makes of them.
#include "job.h"

enum { ROUNDS = 300, WORDS = 1 << 16, BYTES = WORDS * sizeof(int) };

static unsigned seed = 1; // The same on every rank.

static int below(int bound)
{
    return rand_r(&seed) % bound;
}

static MPI_Datatype array_of(MPI_Datatype inner)
{
    MPI_Datatype type = MPI_DATATYPE_NULL;
    const int sizes[] = {2 + below(3), 2 + below(4)};
    const int order = below(2) ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
    if (below(2)) {
        const int starts[] = {below(2), below(2)};
        const int parts[] = {1 + below(sizes[0] - starts[0]), 1 + below(sizes[1] - starts[1])};
        MPI_Type_create_subarray(2, sizes, parts, starts, order, inner, &type);
    } else {
        const int ways[] = {MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC};
        const int arguments[] = {MPI_DISTRIBUTE_DFLT_DARG, sizes[1] > 2 ? 1 + below(2) : 1};
        const int grid[] = {2, 2};
        MPI_Type_create_darray(4, below(4), 2, sizes, ways, arguments, grid, order, inner, &type);
    }
    return type;
}

// No byte occurs twice, but blocks may run backwards.
static MPI_Datatype random_type(int depth)
{
    MPI_Datatype type = MPI_DATATYPE_NULL;
    if (depth == 0) {
        MPI_Type_dup(MPI_INT, &type);
        return type;
    }
    MPI_Datatype inner = random_type(depth - 1);
    MPI_Aint lower = 0;
    MPI_Aint extent = 0;
    MPI_Type_get_extent(inner, &lower, &extent);
    const int lengths[] = {1 + below(2), below(3), 1};
    const int places[] = {3 + below(2), 0, 6};
    const MPI_Aint offsets[] = {places[0] * extent, 0, 6 * extent};
    const MPI_Datatype members[] = {inner, inner, inner};
    switch (below(10)) {
    case 0: MPI_Type_contiguous(1 + below(3), inner, &type); break;
    case 1: MPI_Type_vector(1 + below(3), lengths[0], 2 + below(2), inner, &type); break;
    case 2: MPI_Type_create_hvector(3, lengths[0], 2 * extent, inner, &type); break;
    case 3: MPI_Type_indexed(3, lengths, places, inner, &type); break;
    case 4: MPI_Type_create_hindexed(3, lengths, offsets, inner, &type); break;
    case 5: MPI_Type_create_indexed_block(3, lengths[0], places, inner, &type); break;
    case 6: MPI_Type_create_hindexed_block(3, lengths[0], offsets, inner, &type); break;
    case 7: MPI_Type_create_struct(3, lengths, offsets, members, &type); break;
    case 8: MPI_Type_create_resized(inner, lower, extent + 4, &type); break;
    default: type = array_of(inner);
    }
    MPI_Type_free(&inner);
    return type;
}

static void pack(const int *from, MPI_Datatype type, int *to)
{
    int position = 0;
    MPI_Pack(from, 2, type, to, BYTES, &position, MPI_COMM_SELF);
}

// Freed handles come back for other types, and more shapes take turns than are remembered.
static void check_short_lived_types(const struct window *window, const int *numbers)
{
    enum { LONGEST = 64 };
    memcpy(window->base, numbers, LONGEST * sizeof *numbers);
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Datatype element = below(2) ? MPI_INT : MPI_SHORT;
        const int count = 1 + below(3);
        MPI_Datatype types[2];
        for (int side = 0; side < 2; side++) {
            const int stride = 4 + 4 * below(2);
            below(2) ? MPI_Type_vector(count, 1, stride, element, &types[side])
                     : MPI_Type_create_hvector(count, 1, stride, element, &types[side]);
            MPI_Type_commit(&types[side]);
        }
        int expected[LONGEST] = {0};
        int found[LONGEST] = {0};
        MPI_Sendrecv(numbers, 1, types[1], 0, 0, expected, 1, types[0], 0, 0, MPI_COMM_SELF,
                     MPI_STATUS_IGNORE);
        MPI_Win_fence(0, window->handle);
        MPI_Get(found, 1, types[0], next, 0, 1, types[1], window->handle);
        for (int side = 0; side < 2; side++) MPI_Type_free(&types[side]);
        MPI_Win_fence(0, window->handle);
        assert_memory_equal(found, expected, sizeof found);
    }
}

void check_datatypes(void)
{
    static int numbers[WORDS];
    static int expected[WORDS];
    static int found[WORDS];
    for (int i = 0; i < WORDS; i++) numbers[i] = i + 1;
    struct window window = open_window(MPI_WIN_FLAVOR_ALLOCATE, BYTES);
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Datatype type = random_type(1 + round % 3);
        int bytes = 0;
        MPI_Type_commit(&type);
        MPI_Type_size(type, &bytes);
        const int count = 2 * bytes / 4;
        const size_t length = (size_t)count * sizeof(int);
        pack(numbers, type, expected);

        MPI_Win_fence(0, window.handle);
        MPI_Put(numbers, 2, type, next, 0, count, MPI_INT, window.handle);
        MPI_Win_fence(0, window.handle);
        assert_memory_equal(window.base, expected, length);
        MPI_Win_fence(0, window.handle);
        MPI_Accumulate(numbers, count, MPI_INT, next, 0, 2, type, MPI_REPLACE, window.handle);
        MPI_Get_accumulate(numbers, 2, type, found, count, MPI_INT, next, 0, 2, type, MPI_SUM,
                           window.handle);
        MPI_Win_fence(0, window.handle);
        assert_memory_equal(found, numbers, length);
        pack(window.base, type, found);
        for (int i = 0; i < count; i++) assert_int_equal(found[i], numbers[i] + expected[i]);

        MPI_Get(expected, count, MPI_INT, next, 0, 2, type, window.handle);
        MPI_Type_free(&type);
        MPI_Win_fence(0, window.handle);
        assert_memory_equal(found, expected, length);
    }
    check_short_lived_types(&window, numbers);
    close_window(&window);
}
