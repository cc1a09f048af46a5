// What runs in a forked rank: its loop of bodies, its all-gather, and deaths on purpose.
#include "board.h"

#include <limits.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { JOB_LANE = -1, MEETING_LANE = -2 };

static struct board *board;
static int my_rank;
static struct board_group *meeting;

double now_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void sleep_ms(int milliseconds)
{
    struct timespec left = {milliseconds / 1000, milliseconds % 1000 * 1000000L};
    while (nanosleep(&left, &left) != 0) continue;
}

void counter_wait(atomic_uint *counter, unsigned seen, long microseconds)
{
    const struct timespec limit = {0, microseconds * 1000};
    syscall(SYS_futex, counter, FUTEX_WAIT, seen, &limit, NULL, 0);
}

void counter_increment(atomic_uint *counter)
{
    atomic_fetch_add(counter, 1);
    syscall(SYS_futex, counter, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

enum arrivals { ALL_ARRIVED, SOME_DIED, SOME_LATE };

static enum arrivals check_arrivals(struct board_group *group, unsigned round)
{
    enum arrivals arrivals = ALL_ARRIVED;
    for (int i = 0; i < group->size; i++) {
        const int member = group->members[i];
        const bool dead = board->ranks[member].dead;
        if (group->rounds[member] >= round) continue;
        if (!dead) return SOME_LATE;
        arrivals = SOME_DIED;
    }
    return arrivals;
}

static enum arrivals arrive(struct board_group *group, void (*meanwhile)(struct rank *),
                            struct rank *self)
{
    const unsigned round = ++group->rounds[my_rank];
    for (bool first = true;; first = false) {
        const unsigned seen = group->counter;
        const enum arrivals arrivals = check_arrivals(group, round);
        if (arrivals != SOME_LATE) {
            if (first) counter_increment(&group->counter);
            return arrivals;
        }
        if (meanwhile != NULL) meanwhile(self);
        counter_wait(&group->counter, seen, meanwhile != NULL ? 50 : 50000);
    }
}

static int allgather(void *user, const void *mine, void *all, size_t length)
{
    struct board_group *group = user;
    size_t done = 0;
    do {
        const size_t step = length - done < BOARD_SLICE_BYTES ? length - done : BOARD_SLICE_BYTES;
        struct board_slice *slices = group->slices[group->rounds[my_rank] % 2];
        slices[my_rank].total = length;
        if (step > 0) memcpy(slices[my_rank].bytes, (const char *)mine + done, step);
        if (arrive(group, NULL, NULL) == SOME_DIED) return -1;
        for (int i = 0; i < group->size; i++) {
            const struct board_slice *theirs = &slices[group->members[i]];
            assert_int_equal(theirs->total, length);
            if (step > 0) memcpy((char *)all + (size_t)i * length + done, theirs->bytes, step);
        }
        done += step;
    } while (done < length);
    return 0;
}

static struct board_group *find_group(const int *members, int count, int lane)
{
    const size_t bytes = (size_t)count * sizeof *members;
    while (atomic_flag_test_and_set(&board->groups_lock)) sleep_ms(1);
    struct board_group *group = board->groups;
    struct board_group *const end = group + board->group_count;
    while (group < end && (group->size != count || group->lane != lane ||
                           memcmp(group->members, members, bytes) != 0)) {
        group++;
    }
    if (group == end) {
        assert_true(board->group_count < BOARD_MAX_GROUPS);
        board->group_count++;
        group->size = count;
        group->lane = lane;
        memcpy(group->members, members, bytes);
    }
    atomic_flag_clear(&board->groups_lock);
    return group;
}

ofishim_group rank_subgroup(const struct rank *self, const int *members, int count, int lane)
{
    int place = 0;
    while (place < count && members[place] != self->rank) place++;
    assert_true(place < count);
    return (ofishim_group){sizeof(ofishim_group), place, count, allgather,
                           find_group(members, count, lane)};
}

void rank_meet(struct rank *self, void (*meanwhile)(struct rank *self))
{
    arrive(meeting, meanwhile, self);
}

pid_t rank_pid(int rank)
{
    return board->ranks[rank].pid;
}

void rank_await_death(int victim)
{
    while (!board->ranks[victim].dead) sleep_ms(1);
}

void rank_kill(int victim)
{
    board->ranks[victim].killed_on_purpose = true;
    assert_int_equal(kill(rank_pid(victim), SIGKILL), 0);
    rank_await_death(victim);
}

void rank_stop(int victim)
{
    const unsigned before = board->ranks[victim].stops;
    assert_int_equal(kill(rank_pid(victim), SIGSTOP), 0);
    while (board->ranks[victim].stops == before) sleep_ms(1);
}

int short_timeout_ms(void)
{
    return board->short_timeout_ms;
}

int timeout_slack_ms(void)
{
    return short_timeout_ms();
}

void rank_skip(const char *reason)
{
    if (atomic_exchange(&board->skipped, true)) return;
    (void)snprintf(board->skip_reason, sizeof board->skip_reason, "%s", reason);
}

void rank_serve(struct board *shared_board, struct rank self)
{
    board = shared_board;
    my_rank = self.rank;
    int everyone[JOB_MAX_RANKS];
    for (int i = 0; i < JOB_MAX_RANKS; i++) everyone[i] = i;
    self.group = rank_subgroup(&self, everyone, self.size, JOB_LANE);
    self.shared = board->shared;
    meeting = find_group(everyone, self.size, MEETING_LANE);

    for (unsigned done = 0;; done++) {
        while (board->command == done) counter_wait(&board->command, done, 500000);
        if (board->body == NULL) exit(EXIT_SUCCESS);
        self.argument = board->argument;
        board->body(&self);
        (void)fflush(NULL);
        board->ranks[my_rank].finished = done + 1;
        counter_increment(&board->reports);
    }
}
