/* armci_msg: messages and collectives. */
#include "job.h"

enum { LONG_COUNT = 40000 };

static int reduced(int value, char *op)
{
    armci_msg_igop(&value, 1, op);
    return value;
}

static void every_reduction(void)
{
    const int all_bits = (1 << ranks) - 1;
    assert_int_equal(reduced(me + 1, "+"), ranks * (ranks + 1) / 2);
    assert_int_equal(reduced(2, "*"), 1 << ranks);
    assert_int_equal(reduced(-me - 1, "max"), -1);
    assert_int_equal(reduced(-me - 1, "min   padded by Fortran"), -ranks);
    assert_int_equal(reduced(-me - 1, "absmax"), ranks);
    assert_int_equal(reduced(-me - 1, "absmin"), 1);
    assert_int_equal(reduced(me != 0, "&&"), 0);
    assert_int_equal(reduced(me == 0 ? 1 : 2, "land"), 1);
    assert_int_equal(reduced(me == 0 ? 1 : 2, "||"), 1);
    assert_int_equal(reduced(me == 0, "lor"), 1);
    assert_int_equal(reduced(~(1 << me), "&"), ~all_bits);
    assert_int_equal(reduced(~(1 << me), "band"), ~all_bits);
    assert_int_equal(reduced(1 << me, "|"), all_bits);
    assert_int_equal(reduced(1 << me, "bor"), all_bits);
    assert_int_equal(reduced(1 << me, "or"), all_bits);

    long a_long = 1L << 40;
    long long a_long_long = -(1LL << 41);
    float a_float = -0.5F * (float)ranks;
    armci_msg_lgop(&a_long, 1, "+");
    armci_msg_llgop(&a_long_long, 1, "absmax");
    armci_msg_fgop(&a_float, 1, "absmin");
    assert_int_equal(a_long, (long)ranks << 40);
    assert_int_equal(a_long_long, 1LL << 41);
    assert_true(a_float == 0.5F * (float)ranks);
    armci_msg_reduce(&a_long, 1, "+", ARMCI_LONG);
    assert_int_equal(a_long, (long)ranks * ranks << 40);
}

static void collectives_of_any_length(void)
{
    static double values[LONG_COUNT];
    const int counts[] = {0, 1, 256, 257, LONG_COUNT};
    for (size_t which = 0; which < sizeof counts / sizeof counts[0]; which++) {
        const int count = counts[which];
        for (int index = 0; index < count; index++) values[index] = index + me;
        (which % 2 == 0 ? armci_msg_bcast : armci_msg_brdcst)(values, count * 8, ranks - 1);
        armci_msg_dgop(values, count, "+");
        for (int index = 0; index < count; index++) {
            assert_true(values[index] == ranks * (index + ranks - 1));
        }
    }
}

static void collectives_fence(void)
{
    struct shared memory = share(4 * sizeof(int));
    int unused = 0;
    for (int kind = 0; kind < 4; kind++) {
        ARMCI_PutValueInt(7, (int *)memory.at[next] + kind, next);
        if (kind == 0) armci_msg_barrier();
        if (kind == 1) armci_msg_igop(&unused, 1, "+");
        if (kind == 2) armci_msg_bcast(&unused, sizeof unused, 0);
        if (kind == 3) armci_msg_igop(&unused, 0, "+");
        assert_int_equal(((int *)memory.at[me])[kind], 7);
    }
    unshare_all(&memory);
}

static void selection_takes_the_whole_record(void)
{
    struct record {
        double value;
        long owner;
    } record = {me, me};
    armci_msg_sel(&record, sizeof record, "max", ARMCI_DOUBLE, 1);
    assert_int_equal(record.owner, ranks - 1);

    /* GA leaves the record of a rank without elements unset. */
    record = (struct record){me, me};
    armci_msg_sel(&record, sizeof record, "min", ARMCI_DOUBLE, me == ranks - 1);
    assert_int_equal(record.owner, ranks - 1);

    long long tie[2] = {5, me};
    armci_msg_sel(tie, sizeof tie, "min", ARMCI_LONG_LONG, 1);
    assert_int_equal(tie[1], 0);
    tie[1] = me;
    armci_msg_sel(tie, sizeof tie, "min", ARMCI_LONG, 0);
    assert_int_equal(tie[1], me);
}

static void messages_reach_others_and_oneself(void)
{
    static int words[LONG_COUNT];
    int received = 0;
    words[LONG_COUNT - 1] = 9;
    armci_msg_snd(1, words, sizeof words, me);
    words[LONG_COUNT - 1] = 0;
    armci_msg_rcv(1, words, sizeof words, &received, me);
    assert_int_equal(words[LONG_COUNT - 1], 9);
    assert_int_equal(received, sizeof words);

    armci_msg_snd(2, &me, sizeof me, next);
    assert_int_equal(armci_msg_rcvany(2, words, sizeof words, &received), previous);
    assert_int_equal(words[0], previous);
    assert_int_equal(received, sizeof me);

    void *addresses[MOST_RANKS] = {NULL};
    addresses[me] = (void *)(intptr_t)(me + 1);
    armci_exchange_address(addresses, ranks);
    assert_int_equal((intptr_t)addresses[next], next + 1);
    const double before = MPI_Wtime();
    const double now = armci_timer();
    assert_true(before <= now && now <= MPI_Wtime());
}

/* TCGMSG keeps such a receive posted on the world group's communicator. */
static void wildcard_receives_catch_nothing_of_ours(void)
{
    ARMCI_Group world;
    ARMCI_Group_get_world(&world);
    int word = -1;
    MPI_Request request;
    MPI_Irecv(&word, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm_of(&world), &request);

    int list[MOST_RANKS];
    for (int rank = 0; rank < ranks; rank++) list[rank] = rank;
    ARMCI_Group copy;
    ARMCI_Group_create(ranks, list, &copy);
    ARMCI_Group_free(&copy);
    messages_reach_others_and_oneself();

    const int greeting = 1000 + me;
    MPI_Send(&greeting, 1, MPI_INT, next, 3, comm_of(&world));
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    assert_int_equal(word, 1000 + previous);
}

const struct step message_steps[] = {STEP(every_reduction),
                                     STEP(collectives_of_any_length),
                                     STEP(collectives_fence),
                                     STEP(selection_takes_the_whole_record),
                                     STEP(messages_reach_others_and_oneself),
                                     STEP(wildcard_receives_catch_nothing_of_ours),
                                     {NULL, NULL}};
