/* One-sided calls. Each rank writes to the next, and checks what the previous one wrote. */
#include "job.h"

#include <complex.h>
#include <limits.h>
#include <sys/mman.h>

enum { WORDS = 3000 };

static long pattern(int rank, int index)
{
    return 100000L * (rank + 1) + index;
}

static void fill(long *words, int count)
{
    for (int index = 0; index < count; index++) words[index] = pattern(me, index);
}

static void expect_pattern(const long *words, int count, int rank)
{
    for (int index = 0; index < count; index++)
        assert_int_equal(words[index], pattern(rank, index));
}

static void get_sees_an_unfenced_put(void)
{
    struct shared memory = share(sizeof(long[WORDS]));
    long words[WORDS];
    for (int count = 0; count <= WORDS; count = 3 * count + 1) {
        fill(words, count);
        assert_int_equal(ARMCI_Put(words, memory.at[next], count * 8, next), 0);
        memset(words, 0, sizeof words);
        assert_int_equal(ARMCI_Get(memory.at[next], words, count * 8, next), 0);
        expect_pattern(words, count, me);
    }
    unshare_all(&memory);
}

/* Level n doubles the rows, which lie packed here and three times as far apart there. */
static void strides_of_every_depth(void)
{
    enum { ROWS = 1 << ARMCI_MAX_STRIDE_LEVEL };
    int count[ARMCI_MAX_STRIDE_LEVEL + 1] = {8};
    int near[ARMCI_MAX_STRIDE_LEVEL];
    int far[ARMCI_MAX_STRIDE_LEVEL];
    for (int level = 0; level < ARMCI_MAX_STRIDE_LEVEL; level++) {
        count[level + 1] = 2;
        near[level] = 8 << level;
        far[level] = 24 << level;
    }
    struct shared memory = share(sizeof(long[3 * ROWS]));
    const long *mine = memory.at[me];
    long words[ROWS];
    long scale = 2;
    for (int levels = 0; levels <= ARMCI_MAX_STRIDE_LEVEL; levels++) {
        const int rows = 1 << levels;
        long fetched[ROWS] = {0};
        fill(words, rows);
        ARMCI_PutS(words, near, memory.at[next], far, count, levels, next);
        ARMCI_GetS(memory.at[next], far, fetched, near, count, levels, next);
        expect_pattern(fetched, rows, me);
        ARMCI_AccS(ARMCI_ACC_LNG, &scale, words, near, memory.at[next], far, count, levels, next);
        ARMCI_Barrier();
        for (int index = 0; index < 3 * ROWS; index++) {
            const bool written = index % 3 == 0 && index / 3 < rows;
            assert_int_equal(mine[index], written ? 3 * pattern(previous, index / 3) : 0);
        }
        ARMCI_Barrier();
    }
    unshare_all(&memory);
}

/* The rows lie far apart on this side, where memory that is never touched costs nothing. */
static void offsets_pass_two_gigabytes(void)
{
    int wide = 1 << 30;
    int narrow = 8;
    int count[] = {8, 3};
    const size_t last = 2 * (size_t)wide;
    char *rows = mmap(NULL, last + 8, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert_true(rows != MAP_FAILED);
    struct shared memory = share(sizeof(long[3]));
    fill((long *)(rows + last), 1);
    ARMCI_PutS(rows, &wide, memory.at[next], &narrow, count, 1, next);
    ARMCI_Barrier();
    expect_pattern((long *)memory.at[me] + 2, 1, previous);
    munmap(rows, last + 8);
    unshare_all(&memory);
}

#define EXPECT_SUM(Type, code, scale_value, source_value)                                          \
    do {                                                                                           \
        struct shared memory = share(sizeof(Type));                                                \
        Type scale = scale_value;                                                                  \
        Type source = source_value;                                                                \
        Type sum = 0;                                                                              \
        ARMCI_Acc(code, &scale, &source, memory.at[0], sizeof source, 0);                          \
        ARMCI_Barrier();                                                                           \
        ARMCI_Get(memory.at[0], &sum, sizeof sum, 0);                                              \
        assert_true(sum == (Type)ranks * scale * source);                                          \
        unshare_all(&memory);                                                                      \
    } while (0)

static void accumulates_of_every_type(void)
{
    EXPECT_SUM(int, ARMCI_ACC_INT, -3, 7);
    EXPECT_SUM(long, ARMCI_ACC_LNG, 3, 1L << 40);
    EXPECT_SUM(float, ARMCI_ACC_FLT, 0.5F, 3);
    EXPECT_SUM(double, ARMCI_ACC_DBL, 0.25, 5);
    EXPECT_SUM(float complex, ARMCI_ACC_CPL, 1 + 2 * I, 3 - I);
    EXPECT_SUM(double complex, ARMCI_ACC_DCP, 2 - I, 1 + 4 * I);
}

/* More lists than fit on the drop-in's stack, of two pieces each, which land in reverse order. */
static void vectors_in(int lists, armci_hdl_t *handle)
{
    enum { MOST = 40 };
    struct shared memory = share(sizeof(long[2 * MOST]));
    long words[2 * MOST];
    void *near[2 * MOST];
    void *far[2 * MOST];
    armci_giov_t out[MOST];
    armci_giov_t in[MOST];
    fill(words, 2 * lists);
    for (int piece = 0; piece < 2 * lists; piece++) {
        near[piece] = &words[piece];
        far[piece] = (long *)memory.at[next] + (2 * lists - 1 - piece);
        if (piece % 2 != 0) continue;
        out[piece / 2] = (armci_giov_t){&near[piece], &far[piece], .bytes = 8, .ptr_array_len = 2};
        in[piece / 2] = (armci_giov_t){&far[piece], &near[piece], .bytes = 8, .ptr_array_len = 2};
    }
    long scale = 4;
    if (handle == NULL) {
        ARMCI_PutV(out, lists, next);
        ARMCI_AccV(ARMCI_ACC_LNG, &scale, out, lists, next);
        ARMCI_GetV(in, lists, next);
    } else {
        ARMCI_NbPutV(out, lists, next, handle);
        ARMCI_Wait(handle);
        ARMCI_NbAccV(ARMCI_ACC_LNG, &scale, out, lists, next, handle);
        ARMCI_Wait(handle);
        ARMCI_NbGetV(in, lists, next, handle);
        ARMCI_Wait(handle);
    }
    ARMCI_Barrier();
    for (int piece = 0; piece < 2 * lists; piece++) {
        assert_int_equal(words[piece], 5 * pattern(me, piece));
        assert_int_equal(((long *)memory.at[me])[2 * lists - 1 - piece],
                         5 * pattern(previous, piece));
    }
    unshare_all(&memory);
}

static void vectors(void)
{
    armci_hdl_t handle = {0};
    vectors_in(0, NULL);
    vectors_in(3, NULL);
    vectors_in(40, NULL);
    vectors_in(40, &handle);
}

static void values(void)
{
    struct values {
        long a_long;
        double a_double;
        int an_int;
        float a_float;
    };
    struct shared memory = share(sizeof(struct values));
    struct values *far = memory.at[next];
    ARMCI_PutValueInt(me + 1, &far->an_int, next);
    ARMCI_PutValueLong(LONG_MAX - me, &far->a_long, next);
    ARMCI_PutValueFloat(1.5F, &far->a_float, next);
    ARMCI_PutValueDouble(2.5, &far->a_double, next);
    assert_int_equal(ARMCI_GetValueInt(&far->an_int, next), me + 1);
    assert_int_equal(ARMCI_GetValueLong(&far->a_long, next), LONG_MAX - me);
    assert_true(ARMCI_GetValueFloat(&far->a_float, next) == 1.5F);
    assert_true(ARMCI_GetValueDouble(&far->a_double, next) == 2.5);

    armci_hdl_t handle = {0};
    ARMCI_NbPutValueInt(-1, &far->an_int, next, &handle);
    ARMCI_NbPutValueLong(-2, &far->a_long, next, NULL);
    ARMCI_NbPutValueFloat(-3, &far->a_float, next, &handle);
    ARMCI_NbPutValueDouble(-4, &far->a_double, next, NULL);
    ARMCI_Barrier();
    assert_memory_equal(memory.at[me], &((struct values){-2, -4, -1, -3}), sizeof *far);
    unshare_all(&memory);
}

static void read_modify_write(void)
{
    enum { DRAWS = 50 };
    struct shared memory = share(2 * sizeof(long));
    long *counter = memory.at[0];
    long sums[2] = {0};
    for (int draw = 0; draw < DRAWS; draw++) {
        long wide = 0;
        int narrow[2] = {0, 77};
        ARMCI_Rmw(ARMCI_FETCH_AND_ADD_LONG, &wide, counter, 1, 0);
        ARMCI_Rmw(ARMCI_FETCH_AND_ADD, narrow, counter + 1, -1, 0);
        assert_int_equal(narrow[1], 77);
        sums[0] += wide;
        sums[1] -= narrow[0];
    }
    armci_msg_lgop(sums, 2, "+");
    const long total = (long)ranks * DRAWS;
    assert_int_equal(sums[0], total * (total - 1) / 2);
    assert_int_equal(sums[1], sums[0]);

    long wide = LONG_MIN + me;
    int narrow = me + 5;
    ARMCI_Rmw(ARMCI_SWAP_LONG, &wide, memory.at[next], 0, next);
    ARMCI_Rmw(ARMCI_SWAP, &narrow, (long *)memory.at[next] + 1, 0, next);
    assert_int_equal(wide, next == 0 ? total : 0);
    assert_int_equal(narrow, next == 0 ? -total : 0);
    ARMCI_Barrier();
    assert_int_equal(*(long *)memory.at[me], LONG_MIN + previous);
    assert_int_equal(((int *)memory.at[me])[2], previous + 5);
    unshare_all(&memory);
}

/* As TCGMSG does it: a plain store between MPI's own barriers, in which targets also wait. */
static void counter_is_reset_by_a_store(void)
{
    struct shared memory = share(sizeof(long));
    for (int round = 0; round < 3; round++) {
        if (me == 0) *(long *)memory.at[0] = 0;
        MPI_Barrier(MPI_COMM_WORLD);
        long drawn = -1;
        ARMCI_Rmw(ARMCI_FETCH_AND_ADD_LONG, &drawn, memory.at[0], 1, 0);
        assert_in_range(drawn, 0, ranks - 1);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    unshare_all(&memory);
}

static void flags_follow_their_data(void)
{
    struct shared memory = share(sizeof(long[WORDS + 1]));
    const long *mine = memory.at[me];
    int *flag = (int *)((long *)memory.at[next] + WORDS);
    long words[WORDS];
    fill(words, WORDS);
    ARMCI_Put_flag(words, memory.at[next], sizeof words, flag, 1, next);
    await_word((const int *)&mine[WORDS], 1);
    expect_pattern(mine, WORDS, previous);
    ARMCI_Barrier();

    int near = 8;
    int far = 16;
    int count[] = {8, WORDS / 2};
    ARMCI_PutS_flag(words, &near, memory.at[next], &far, count, 1, flag, 2, next);
    await_word((const int *)&mine[WORDS], 2);
    assert_int_equal(mine[WORDS - 2], pattern(previous, WORDS / 2 - 1));
    unshare_all(&memory);
}

/* Fetches every word by a call of its own, on one handle, and lets `finish` complete them. */
static void fetch_words(struct shared *memory, armci_hdl_t *handle, void (*finish)(armci_hdl_t *))
{
    enum { CALLS = 100 };
    long words[CALLS] = {0};
    for (int index = 0; index < CALLS; index++) {
        ARMCI_NbGet((long *)memory->at[next] + index, &words[index], 8, next, handle);
    }
    finish(handle);
    expect_pattern(words, CALLS, next);
}

static void by_waiting(armci_hdl_t *handle)
{
    assert_int_equal(handle != NULL ? ARMCI_Wait(handle) : ARMCI_WaitAll(), 0);
}

static void by_testing(armci_hdl_t *handle)
{
    while (ARMCI_Test(handle) != 0) continue;
}

static void by_peer(armci_hdl_t *handle)
{
    (void)handle;
    assert_int_equal(ARMCI_WaitProc(next), 0);
}

static void handles(void)
{
    struct shared memory = share(sizeof(long[WORDS]));
    fill(memory.at[me], WORDS);
    ARMCI_Barrier();
    fetch_words(&memory, NULL, by_waiting);
    fetch_words(&memory, NULL, by_peer);

    armci_hdl_t handle[2];
    const int garbage[] = {0x00, 0x5A, 0xFF};
    for (size_t index = 0; index < sizeof garbage / sizeof garbage[0]; index++) {
        memset(handle, garbage[index], sizeof handle);
        long words[WORDS] = {0};
        ARMCI_NbGet(memory.at[next], words, sizeof words, next, handle);
        by_testing(handle);
        expect_pattern(words, WORDS, next);
        fetch_words(&memory, handle, by_waiting);
        fetch_words(&memory, handle, by_testing);
        ARMCI_SET_AGGREGATE_HANDLE(handle);
        fetch_words(&memory, handle, by_waiting);
        fetch_words(&memory, handle, by_testing);
        ARMCI_UNSET_AGGREGATE_HANDLE(handle);
        for (size_t byte = sizeof(int); byte < sizeof handle; byte++) {
            assert_int_equal(((unsigned char *)handle)[byte], garbage[index]);
        }
    }
    unshare_all(&memory);
}

/* GA reuses its arrays at once, and ga_sync only fences and meets. */
static void fences_finish_unwaited_calls(void)
{
    struct shared memory = share(sizeof(long[WORDS]));
    long words[WORDS];
    fill(words, WORDS);
    armci_hdl_t handle[3] = {0};
    for (int call = 0; call < 3; call++) {
        long scale = 1;
        int stride = 80;
        int count[] = {80, WORDS / 10};
        if (call == 0) {
            ARMCI_NbPutS(words, &stride, memory.at[next], &stride, count, 1, next, &handle[call]);
        } else {
            ARMCI_NbAccS(ARMCI_ACC_LNG, &scale, words, &stride, memory.at[next], &stride, count, 1,
                         next, &handle[call]);
        }
        *(volatile long *)&scale = *(volatile int *)&stride = *(volatile int *)&count[1] = -1;
        if (call == 0) ARMCI_Fence(next);
    }
    ARMCI_AllFence();
    MPI_Barrier(MPI_COMM_WORLD);
    const long *mine = memory.at[me];
    for (int index = 0; index < WORDS; index++) {
        assert_int_equal(mine[index], 3 * pattern(previous, index));
    }

    int stride = 16;
    int count[] = {8, 2};
    ARMCI_NbGetS(memory.at[next], &stride, words, &stride, count, 1, next, handle);
    ARMCI_Wait(handle);
    assert_int_equal(words[1], pattern(me, 1));
    assert_int_equal(words[2], 3 * pattern(me, 2));
    ARMCI_Barrier();
    ARMCI_NbPut(&words[1], memory.at[next], 8, next, handle);
    ARMCI_Barrier();
    assert_int_equal(mine[0], pattern(previous, 1));
    unshare_all(&memory);
}

static void mutexes_differ_by_rank(void)
{
    enum { TURNS = 10 };
    const int host = ranks - 1;
    struct shared memory = share(sizeof(int));
    for (int round = 1; round <= 2; round++) {
        assert_int_equal(ARMCI_Create_mutexes(me == host ? 3 : me % 2), 0);
        for (int turn = 0; turn < TURNS; turn++) {
            ARMCI_Lock(2, host);
            ARMCI_PutValueInt(ARMCI_GetValueInt(memory.at[0], 0) + 1, memory.at[0], 0);
            ARMCI_Unlock(2, host);
        }
        ARMCI_Barrier();
        assert_int_equal(ARMCI_GetValueInt(memory.at[0], 0), round * ranks * TURNS);
        assert_int_equal(ARMCI_Destroy_mutexes(), 0);
    }
    unshare_all(&memory);
}

static void empty_parts_are_null(void)
{
    struct shared first;
    struct shared second;
    struct shared none;
    ARMCI_Malloc(first.at, me == 0 ? 8 : 0);
    ARMCI_Malloc_memdev(second.at, me == 0 ? 16 : 0, "dram");
    ARMCI_Malloc(none.at, 0);
    for (int rank = 0; rank < ranks; rank++) {
        assert_true((first.at[rank] != NULL) == (rank == 0));
        assert_null(none.at[rank]);
    }
    assert_int_equal(ARMCI_Free_memdev(second.at[me]), 0);
    unshare_all(&none);
    ARMCI_PutValueLong(5, first.at[0], 0);
    assert_int_equal(ARMCI_GetValueLong(first.at[0], 0), 5);
    unshare_all(&first);
}

static void local_memory(void)
{
    char *text = ARMCI_Malloc_local(16);
    ARMCI_Copy("ab..cd..ef..gh..", text, 16);
    int strides[] = {4, 8};
    int count[] = {2, 2, 2};
    char packed[9] = "";
    armci_write_strided(text, 2, strides, count, packed);
    assert_string_equal(packed, "abcdefgh");
    armci_read_strided(text, 2, strides, count, "12345678");
    assert_memory_equal(text, "12..34..56..78..", 16);
    assert_int_equal(ARMCI_Free_local(text), 0);

    ARMCI_Set_shm_limit(1);
    assert_int_equal(ARMCI_Uses_shm(), 0);
}

static int profiled_fences;

/* A profiler's wrapper, which a static link accepts only if ours is weak. */
void ARMCI_AllFence(void)
{
    profiled_fences++;
    PARMCI_AllFence();
}

static void profilers_see_only_the_programs_calls(void)
{
    profiled_fences = 0;
    ARMCI_AllFence();
    ARMCI_Barrier();
    assert_int_equal(profiled_fences, 1);
}

const struct step transfer_steps[] = {STEP(get_sees_an_unfenced_put),
                                      STEP(strides_of_every_depth),
                                      STEP(offsets_pass_two_gigabytes),
                                      STEP(accumulates_of_every_type),
                                      STEP(vectors),
                                      STEP(values),
                                      STEP(read_modify_write),
                                      STEP(counter_is_reset_by_a_store),
                                      STEP(flags_follow_their_data),
                                      STEP(handles),
                                      STEP(fences_finish_unwaited_calls),
                                      STEP(mutexes_differ_by_rank),
                                      STEP(empty_parts_are_null),
                                      STEP(local_memory),
                                      STEP(profilers_see_only_the_programs_calls),
                                      {NULL, NULL}};
