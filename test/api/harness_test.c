// The harness itself: a test that cannot fail would hide every other fault.
#include "support/job.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void gather_in_groups(struct rank *self)
{
    enum { WORDS = 1500 };
    const int pair[] = {self->rank | 1, self->rank & ~1};
    const ofishim_group group = rank_subgroup(self, pair, 2, 0);
    static int mine[WORDS];
    static int all[4][WORDS];
    for (int i = 0; i < WORDS; i++) mine[i] = self->rank * WORDS + i;

    assert_int_equal(self->group.allgather(self->group.user, mine, all, sizeof mine), 0);
    for (int i = 0; i < 4 * WORDS; i++) assert_int_equal(all[i / WORDS][i % WORDS], i);
    assert_int_equal(group.allgather(group.user, mine, all, sizeof mine), 0);
    assert_int_equal(all[0][0], pair[0] * WORDS);
    assert_int_equal(all[1][WORDS - 1], pair[1] * WORDS + WORDS - 1);
}

static void groups_gather_in_their_own_order(void **state)
{
    (void)state;
    job_once(4, ONE_HOST, gather_in_groups, NULL);
}

static void check_host_name(struct rank *self)
{
    char name[64];
    assert_int_equal(gethostname(name, sizeof name), 0);
    assert_string_equal(name, self->rank < 2 ? "host1" : "host2");
}

static void mixed_ranks_pair_up_on_hosts(void **state)
{
    (void)state;
    job_once(3, MIXED, check_host_name, NULL);
}

static void lose_rank_one(struct rank *self)
{
    if (self->rank == 1) rank_kill(1);
    rank_meet(self, NULL);
    int all[3];
    assert_int_not_equal(self->group.allgather(self->group.user, &self->rank, all, sizeof(int)), 0);
}

static void a_rank_may_be_killed_on_purpose(void **state)
{
    (void)state;
    job_once(3, ONE_HOST, lose_rank_one, NULL);
}

static void assert_wrongly(struct rank *self)
{
    if (self->rank == 1) assert_string_equal("apples", "pears");
    rank_meet(self, NULL);
}

static void crash(struct rank *self)
{
    if (self->rank == 1) (void)raise(SIGILL);
}

static void hang(struct rank *self)
{
    if (self->rank == 1) pause();
}

static rank_body faulty_body;

static void run_faulty_body(void **state)
{
    (void)state;
    struct job *job = job_start(2, ONE_HOST);
    job_run(&job, faulty_body, NULL, faulty_body == hang ? 1 : 0);
    job_finish(&job);
}

static void assert_reported(rank_body body, const char *words)
{
    FILE *output = tmpfile();
    assert_non_null(output);
    (void)fflush(NULL);
    const pid_t runner = fork();
    if (runner == 0) {
        dup2(fileno(output), STDOUT_FILENO);
        dup2(fileno(output), STDERR_FILENO);
        faulty_body = body;
        const struct CMUnitTest tests[] = {cmocka_unit_test(run_faulty_body)};
        _exit(cmocka_run_group_tests(tests, NULL, NULL));
    }
    int status = 0;
    assert_int_equal(waitpid(runner, &status, 0), runner);
    assert_true(WIFEXITED(status) && WEXITSTATUS(status) == 1);
    char text[4096] = "";
    assert_true(pread(fileno(output), text, sizeof text - 1, 0) > 0);
    assert_non_null(strstr(text, words));
    (void)fclose(output);
}

static void faults_of_a_rank_fail_the_test(void **state)
{
    (void)state;
    assert_reported(assert_wrongly, "apples");
    assert_reported(crash, "rank 1 ended: Illegal instruction");
    assert_reported(hang, "still runs after 1 s");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(groups_gather_in_their_own_order),
        cmocka_unit_test(mixed_ranks_pair_up_on_hosts),
        cmocka_unit_test(a_rank_may_be_killed_on_purpose),
        cmocka_unit_test(faults_of_a_rank_fail_the_test),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
