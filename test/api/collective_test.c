// Teams: their results on every placement, bad input, and members that are late or lost.
#include "support/data.h"
#include "support/network.h"

#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Around each length at which the method changes.
static const size_t lengths[] = {0, 8, 32, 40, 2000, 9000, 40008, 128 * KIB + 8, MIB + 72};

static ofishim_team *team_of(struct rank *self, const int *peers, size_t count)
{
    const ofishim_team_options options = {sizeof options, peers, count, 0, NULL, NULL};
    ofishim_team *team = NULL;
    assert_ok(ofishim_team_create(self->context, &options, &team));
    return team;
}

static ofishim_team *everyone(struct rank *self)
{
    return team_of(self, NULL, 0);
}

static void check_broadcast(ofishim_team *team, size_t length, int root)
{
    unsigned char *buffer = calloc(length + 1, 1);
    if (ofishim_team_group(team).rank == root) fill_pattern(buffer, length, length + (size_t)root);
    assert_ok(ofishim_team_broadcast(team, buffer, length, root));
    assert_true(has_pattern(buffer, length, length + (size_t)root));
    assert_int_equal(buffer[length], 0);
    free(buffer);
}

// `receiver` is a rank, or -1 for all, who then work in place.
static void check_sum(ofishim_team *team, size_t length, int receiver)
{
    const ofishim_group group = ofishim_team_group(team);
    const size_t count = length / sizeof(int64_t);
    int64_t *source = calloc(2 * count + 1, sizeof *source);
    int64_t *result = receiver < 0 ? source : receiver == group.rank ? source + count : NULL;
    for (size_t i = 0; i < count; i++) source[i] = (int64_t)(i + 1) << group.rank;
    assert_ok(ofishim_team_reduce(team, source, result, count, OFISHIM_INT64, OFISHIM_OP_SUM));
    size_t wrong = 0;
    for (size_t i = 0; i < count; i++) {
        wrong += result != NULL && result[i] != (int64_t)(i + 1) * ((1 << group.size) - 1);
        wrong += result != source && source[i] != (int64_t)(i + 1) << group.rank;
    }
    assert_int_equal(wrong, 0);
    assert_int_equal(source[2 * count], 0);
    free(source);
}

static void check_allgather(ofishim_team *team, size_t length, bool in_place)
{
    const ofishim_group group = ofishim_team_group(team);
    const size_t size = (size_t)group.size;
    unsigned char *all = calloc((size + 1) * length + 1, 1);
    unsigned char *mine = all + (in_place ? (size_t)group.rank : size) * length;
    fill_pattern(mine, length, (uint64_t)group.rank);
    assert_ok(ofishim_team_allgather(team, mine, all, length));
    for (size_t rank = 0; rank < size; rank++)
        assert_true(has_pattern(all + rank * length, length, rank));
    free(all);
}

static void check_all(ofishim_team *team, size_t longest)
{
    const int size = ofishim_team_group(team).size;
    for (size_t i = 0; i < COUNT_OF(lengths) && lengths[i] <= longest; i++) {
        check_broadcast(team, lengths[i] + i % 2, (int)i % size);
        check_broadcast(team, lengths[i], size - 1 - (int)i % size);
        check_sum(team, lengths[i], -1);
        check_sum(team, lengths[i], (int)i % size);
        if (lengths[i] < MIB) check_allgather(team, lengths[i] + i % 2, i % 3 == 0);
    }
}

static void every_length_gives_the_right_values(struct rank *self)
{
    ofishim_team *team = everyone(self);
    assert_int_equal(ofishim_team_group(team).rank, self->rank);
    assert_int_equal(ofishim_team_group(team).size, self->size);
    check_all(team, SIZE_MAX);
    ofishim_team_free(team);
}

// The order keeps the ranks of a host apart.
static void teams_of_every_size_and_order_work(struct rank *self)
{
    int peers[JOB_MAX_RANKS];
    int count = 0;
    for (int rank = self->size - 1; rank >= 0; rank -= 2) peers[count++] = rank;
    for (int rank = self->size % 2; rank < self->size; rank += 2) peers[count++] = rank;
    for (bool member = false; count > 0; count--, member = false) {
        for (int i = 0; i < count; i++) member = member || peers[i] == self->rank;
        if (!member) break;
        ofishim_team *team = team_of(self, peers, (size_t)count);
        assert_int_equal(peers[ofishim_team_group(team).rank], self->rank);
        check_all(team, 64 * KIB);
        ofishim_team_free(team);
    }
}

static void operators_apply_to_their_types(struct rank *self)
{
    ofishim_team *team = everyone(self);
    uint8_t bits[3] = {0, (uint8_t)(1 << self->rank), 0x80};
    assert_ok(ofishim_team_reduce(team, bits, bits, 3, OFISHIM_UINT8, OFISHIM_OP_BIT_OR));
    assert_memory_equal(bits, ((uint8_t[]){0, (uint8_t)((1 << self->size) - 1), 0x80}), 3);
    float least[2] = {(float)self->rank, (float)-self->rank};
    assert_ok(ofishim_team_reduce(team, least, least, 2, OFISHIM_FLOAT, OFISHIM_OP_MIN));
    assert_true(least[0] == 0 && least[1] == (float)(1 - self->size));
    // Complex products would be wrong if a number were ever cut in two.
    enum { COUNT = 20001 };
    double(*roots)[2] = calloc(COUNT, sizeof *roots);
    for (size_t i = 0; i < COUNT; i++) roots[i][self->rank < 2] = 1;
    assert_ok(
        ofishim_team_reduce(team, roots, roots, COUNT, OFISHIM_COMPLEX_DOUBLE, OFISHIM_OP_PRODUCT));
    for (size_t i = 0; i < COUNT; i++) assert_true(roots[i][0] == -1 && roots[i][1] == 0);
    free(roots);
    ofishim_team_free(team);
}

static void floating_point_results_have_the_same_bits_everywhere_and_every_time(struct rank *self)
{
    enum { MOST = 20000 };
    static const size_t counts[] = {3, 500, MOST};
    double(*values)[MOST] = calloc(3, sizeof *values);
    for (size_t i = 0; i < MOST; i++)
        values[0][i] = (self->rank % 2 ? -1e8 : 1e8) / (double)(3 + i) + 0.1 * self->rank;
    values[0][1] = self->rank % 2 ? NAN : 1;
    values[0][2] = self->rank % 2 ? 0.0 : -0.0;
    ofishim_team *team = everyone(self);
    for (size_t i = 0; i < 2 * COUNT_OF(counts); i++) {
        const ofishim_op op = i % 2 ? OFISHIM_OP_MAX : OFISHIM_OP_SUM;
        const size_t count = counts[i / 2];
        assert_ok(ofishim_team_reduce(team, values[0], values[1], count, OFISHIM_DOUBLE, op));
        if (self->rank == (int)i % self->size) sleep_ms(2);
        assert_ok(ofishim_team_reduce(team, values[0], values[2], count, OFISHIM_DOUBLE, op));
        assert_ok(ofishim_team_broadcast(team, values[2], count * sizeof(double), 0));
        assert_memory_equal(values[1], values[2], count * sizeof(double));
    }
    ofishim_team_free(team);
    free(values);
}

static void no_call_ends_before_all_have_entered(struct rank *self)
{
    atomic_int *entered = self->shared;
    ofishim_team *team = everyone(self);
    for (int turn = 0; turn < 3 * self->size; turn++) {
        if (turn % self->size == self->rank) sleep_ms(3);
        ++entered[turn];
        if (turn / self->size == 0) assert_ok(ofishim_team_barrier(team));
        if (turn / self->size == 1) check_broadcast(team, 8, 0);
        if (turn / self->size == 2) check_sum(team, 8, 0);
        assert_int_equal(entered[turn], self->size);
    }
    ofishim_team_free(team);
}

// Each rank writes to one other, and after the sync a third reads that by another route.
static void a_sync_completes_everyones_writes(struct rank *self)
{
    enum { WORDS = 16 * KIB };
    ofishim_team *team = everyone(self);
    const ofishim_group group = ofishim_team_group(team);
    ofishim_window *window = NULL;
    assert_ok(
        ofishim_window_allocate(self->context, &group, WORDS * sizeof(int64_t), NULL, &window));
    int64_t *seen = calloc(WORDS, sizeof *seen);
    for (int64_t turn = 1; turn <= 3L * self->size; turn++) {
        const int target = (self->rank + (int)turn) % self->size;
        assert_ok(ofishim_put(window, target, 0, &turn, sizeof turn, NULL));
        assert_ok(ofishim_team_sync(team));
        assert_int_equal(*(int64_t *)ofishim_window_base(window), turn);
        assert_ok(
            ofishim_get(window, (target + 1) % self->size, 0, seen, WORDS * sizeof *seen, NULL));
        assert_int_equal(seen[0], turn);
        assert_ok(ofishim_team_barrier(team));
    }
    free(seen);
    assert_ok(ofishim_window_free(window));
    ofishim_team_free(team);
}

struct tagged_use {
    struct rank *self;
    uint64_t tag;
};

static void *use_a_team(void *argument)
{
    const struct tagged_use *use = argument;
    const ofishim_team_options options = {.struct_size = sizeof options, .tag = use->tag};
    ofishim_team *team = NULL;
    assert_ok(ofishim_team_create(use->self->context, &options, &team));
    check_all(team, 64 * KIB);
    ofishim_team_free(team);
    return NULL;
}

static void threads_use_teams_of_their_own_at_once(struct rank *self)
{
    pthread_t thread;
    struct tagged_use uses[] = {{self, 1}, {self, 2}};
    assert_int_equal(pthread_create(&thread, NULL, use_a_team, &uses[0]), 0);
    use_a_team(&uses[1]);
    assert_int_equal(pthread_join(thread, NULL), 0);
}

static void one_tag_serves_team_after_team(struct rank *self)
{
    // Members drift apart, since they free at different times and some teams get no call.
    ofishim_team *kept = NULL;
    for (int round = 0; round < 24; round++) {
        ofishim_team *team = everyone(self);
        if (round % 3 == 0) check_broadcast(team, 8, round % self->size);
        ofishim_team_free(kept);
        kept = (round + self->rank) % 2 == 0 ? team : NULL;
        if (kept == NULL) ofishim_team_free(team);
    }
    ofishim_team_free(kept);
}

static void count_call(void *counter)
{
    ++*(atomic_int *)counter;
}

static void a_waiting_member_calls_the_hook(struct rank *self)
{
    atomic_int *calls = self->shared;
    const ofishim_team_options options = {
        .struct_size = sizeof options, .while_waiting = count_call, .user = &calls[self->rank]};
    ofishim_team *team = NULL;
    assert_ok(ofishim_team_create(self->context, &options, &team));
    for (int rank = 1; self->rank == 0 && rank < self->size; rank++) {
        for (const int before = calls[rank]; calls[rank] < before + 3;) sleep_ms(1);
    }
    assert_ok(ofishim_team_barrier(team));
    ofishim_team_free(team);
}

struct departure {
    atomic_bool armed, waiting, gone;
};

static void sleep_until_gone(void *user)
{
    struct departure *departure = user;
    if (!departure->armed) return;
    for (departure->waiting = true; !departure->gone;) sleep_ms(1);
}

static void a_member_may_close_while_another_has_yet_to_read(struct rank *self)
{
    struct departure *departure = self->shared;
    const ofishim_team_options options = {.struct_size = sizeof options,
                                          .while_waiting =
                                              self->rank == 0 ? sleep_until_gone : NULL,
                                          .user = departure};
    ofishim_team *team = NULL;
    assert_ok(ofishim_team_create(self->context, &options, &team));
    if (self->rank == 0) departure->armed = true;
    while (self->rank == 1 && !departure->waiting) sleep_ms(1);
    check_broadcast(team, 8, 1);
    ofishim_abandon(self->context);
    self->context = NULL;
    if (self->rank == 1) departure->gone = true;
}

static void bad_lists_are_refused(struct rank *self)
{
    const int other = (self->rank + 1) % self->size;
    const struct {
        int peers[3];
        size_t count;
        const char *words;
    } lists[] = {{{other}, 1, "not among the members"},
                 {{self->rank, other, other}, 3, "listed twice"},
                 {{self->rank, 99}, 2, "99"},
                 {{self->rank}, 0, "empty"},
                 {{self->rank}, SIZE_MAX, "cannot be made from"}};
    ofishim_team *team = NULL;
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        const ofishim_team_options options = {
            .struct_size = sizeof options, .peers = lists[i].peers, .peer_count = lists[i].count};
        assert_error(ofishim_team_create(self->context, &options, &team), OFISHIM_ERR_ARGUMENT,
                     lists[i].words);
        assert_null(team);
    }
    assert_error(ofishim_team_barrier(NULL), OFISHIM_ERR_ARGUMENT, "`team` is null");
    assert_int_equal(ofishim_team_group(NULL).size, 0);
    ofishim_team_free(NULL);
}

static ofishim_status make_mistake(ofishim_team *team, size_t which)
{
    double value = 0;
    switch (which) {
    case 0: return ofishim_team_reduce(team, NULL, &value, 1, OFISHIM_DOUBLE, OFISHIM_OP_SUM);
    case 1: return ofishim_team_reduce(team, &value, &value, 1, OFISHIM_DOUBLE, OFISHIM_OP_BIT_OR);
    case 2: return ofishim_team_reduce(team, &value, &value, 1, OFISHIM_DOUBLE, OFISHIM_OP_REPLACE);
    case 3: return ofishim_team_broadcast(team, &value, sizeof value, 77);
    case 4: return ofishim_team_allgather(team, &value, &value, SIZE_MAX);
    case 5: return ofishim_team_reduce(team, &value, &value, 1, OFISHIM_INT64, OFISHIM_OP_SUM);
    default: return ofishim_team_barrier(team);
    }
}

static void one_members_mistake_fails_all(struct rank *self)
{
    static const char *const words[] = {"`source` is null", "OFISHIM_OP_BIT_OR", "is no reduction",
                                        "root 77",          "too large",         "calls differ",
                                        "is in a barrier"};
    for (size_t which = 0; which < COUNT_OF(words); which++) {
        ofishim_team *team = everyone(self);
        double value = 1;
        const ofishim_status status =
            self->rank == (int)which % self->size
                ? make_mistake(team, which)
                : ofishim_team_reduce(team, &value, &value, 1, OFISHIM_DOUBLE, OFISHIM_OP_SUM);
        assert_error(status, OFISHIM_ERR_ARGUMENT, words[which]);
        assert_error(ofishim_team_barrier(team), OFISHIM_ERR_ARGUMENT, "an earlier call");
        ofishim_team_free(team);
    }
}

static int victim_of(const struct rank *self)
{
    return self->size - 2;
}

static void assert_victim_blamed(struct rank *self, ofishim_status status, double since)
{
    char victim[32];
    (void)snprintf(victim, sizeof victim, "peer %d (", victim_of(self));
    assert_error(status, status == OFISHIM_ERR_TIMEOUT ? status : OFISHIM_ERR_PEER, victim);
    assert_in_range((now_seconds() - since) * 1000, 0, short_timeout_ms() + timeout_slack_ms());
}

static bool dump_holds(struct rank *self, const char *words)
{
    static char text[64 * KIB];
    size_t length = 0;
    assert_ok(ofishim_dump(self->context, OFISHIM_FORMAT_JSON, text, sizeof text, &length));
    return strstr(text, words) != NULL;
}

static void note_the_absent(void *argument)
{
    struct rank *self = argument;
    if (dump_holds(self, "\"absent\": \"0-1\"")) *(atomic_int *)self->shared = 1;
}

static void late_members_are_listed_and_are_no_error(struct rank *self)
{
    const ofishim_team_options options = {
        .struct_size = sizeof options, .while_waiting = note_the_absent, .user = self};
    ofishim_team *team = NULL;
    assert_ok(ofishim_team_create(self->context, &options, &team));
    if (self->rank < 2) {
        sleep_ms(short_timeout_ms() * 3 / 2);
        while (*(atomic_int *)self->shared == 0) sleep_ms(1);
    }
    check_sum(team, 8, -1);
    assert_false(dump_holds(self, "\"absent\""));
    ofishim_team_free(team);
}

static void a_member_that_frees_the_team_is_named(struct rank *self)
{
    ofishim_team *team = everyone(self);
    rank_barrier(self);
    if (self->rank != 1) assert_error(ofishim_team_barrier(team), OFISHIM_ERR_CLOSED, "peer 1 (");
    ofishim_team_free(team);
}

static void a_member_killed_in_a_reduction_is_named(struct rank *self)
{
    static double values[64 * KIB];
    ofishim_team *team = everyone(self);
    const ofishim_group group = ofishim_team_group(team);
    const double start = now_seconds();
    ofishim_status status = OFISHIM_OK;
    for (int turn = 0; status == OFISHIM_OK; turn++) {
        if (self->rank == victim_of(self) && turn == 2) rank_kill(self->rank);
        status = ofishim_team_reduce(team, values, values, COUNT_OF(values), OFISHIM_DOUBLE,
                                     OFISHIM_OP_SUM);
    }
    assert_victim_blamed(self, status, start);
    ofishim_window *window = NULL;
    assert_error(ofishim_window_allocate(self->context, &group, 8, NULL, &window),
                 OFISHIM_ERR_ALLGATHER, "peer 3 (");

    const int survivors[] = {4, 2, 1, 0};
    check_all(team_of(self, survivors, COUNT_OF(survivors)), 64 * KIB);
}

// Rank 0 alone waits, and not for the victim, until it has found out. The others come only then.
static void a_stopped_member_is_named_even_behind_late_ones(struct rank *self)
{
    atomic_int *found = self->shared;
    ofishim_team *team = everyone(self);
    rank_barrier(self);
    if (self->rank == 0) rank_stop(victim_of(self));
    while (self->rank != 0 && *found == 0) sleep_ms(1);
    const double start = now_seconds();
    assert_victim_blamed(self, ofishim_team_barrier(team), start);
    if (self->rank == 0) rank_kill(victim_of(self));
    *found = 1;
}

int main(void)
{
    static const struct rank_case results[] = {
        CASE(every_length_gives_the_right_values),
        CASE(teams_of_every_size_and_order_work),
        CASE(operators_apply_to_their_types),
        CASE(floating_point_results_have_the_same_bits_everywhere_and_every_time),
        CASE(no_call_ends_before_all_have_entered),
        CASE(a_sync_completes_everyones_writes),
        CASE(threads_use_teams_of_their_own_at_once),
        CASE(one_tag_serves_team_after_team),
        CASE(a_waiting_member_calls_the_hook),
        CASE(bad_lists_are_refused),
        CASE(one_members_mistake_fails_all)};
    static const struct rank_case large[] = {
        CASE(every_length_gives_the_right_values),
        CASE(floating_point_results_have_the_same_bits_everywhere_and_every_time),
        CASE(one_members_mistake_fails_all)};
    static const struct rank_case faults[] = {
        CASE(late_members_are_listed_and_are_no_error), CASE(a_member_that_frees_the_team_is_named),
        CASE(a_member_killed_in_a_reduction_is_named),
        CASE(a_stopped_member_is_named_even_behind_late_ones)};
    static const struct rank_case closing[] = {
        CASE(a_member_may_close_while_another_has_yet_to_read)};
    const struct suite suites[] = {
        {.ranks = 2, .placements = ONE_HOST, CASES(closing)},
        {.ranks = 6, .placements = ONE_HOST | HOSTS | MIXED, CASES(results)},
        {.ranks = 10, .placements = ONE_HOST | NO_SHARED, CASES(large)},
        {.ranks = 5, .placements = ONE_HOST | MIXED, CASES(faults), .configure = shorten_timeout}};
    preload_libfabric();
    return run_suites(suites, COUNT_OF(suites));
}
