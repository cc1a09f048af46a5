// OFISHIM_STATS, as a summary and as a file.
#include "support/suite.h"

#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char text[4096];

static void keep(void *user, ofishim_log_level level, const char *message)
{
    (void)user, (void)level;
    snprintf(text, sizeof text, "%s", message);
}

static ofishim_status put_twice_then_move(const char *stats, const char *folder)
{
    const ofishim_options options = {
        .struct_size = sizeof options, .open_membership = OFISHIM_SWITCH_OFF, .stats = stats};
    ofishim_context *context = NULL;
    const ofishim_status status = ofishim_open(&options, &context);
    if (status != OFISHIM_OK) return status;
    ofishim_window *window = NULL;
    assert_int_equal(ofishim_window_allocate(context, NULL, 256, NULL, &window), OFISHIM_OK);
    assert_int_equal(ofishim_put(window, 0, 0, text, 100, NULL), OFISHIM_OK);
    assert_int_equal(ofishim_put(window, 0, 0, text, 23, NULL), OFISHIM_OK);
    assert_int_equal(chdir(folder), 0);
    return ofishim_close(context);
}

static ofishim_status put_twice(const char *stats)
{
    return put_twice_then_move(stats, ".");
}

static void a_summary_goes_to_the_log_hook(void **state)
{
    (void)state;
    ofishim_set_log_hook(keep, NULL);
    assert_int_equal(put_twice("on"), OFISHIM_OK);
    ofishim_set_log_hook(NULL, NULL);
    assert_non_null(strstr(text, "put        shared      2    123"));
    assert_non_null(strstr(text, "own MPI calls are not counted"));
}

static void note_waiting(void *flag)
{
    *(atomic_bool *)flag = true;
}

// Rank 1 holds for a while, so that rank 0's get takes that long.
static void wait_for_a_slow_get(struct rank *self)
{
    enum { DELAY_MS = 40 };
    ofishim_options options = rank_options(self);
    options.stats = "on";
    ofishim_window *window = NULL;
    assert_ok(ofishim_open(&options, &self->context));
    assert_ok(ofishim_window_allocate(self->context, NULL, 8, NULL, &window));
    assert_ok(ofishim_hold(self->context, (uint64_t)self->rank));
    assert_ok(ofishim_fence_hold(self->context, 1, 1, OFISHIM_FOREVER));
    rank_barrier(self);
    ofishim_ticket ticket = OFISHIM_TICKET_DONE;
    if (self->rank == 0) assert_ok(ofishim_get(window, 1, 0, text, 8, &ticket));
    // It ends the hold only once the wait has begun.
    assert_ok(ofishim_while_waiting(self->context, note_waiting, self->shared));
    if (self->rank == 0) assert_ok(ofishim_wait(self->context, ticket));
    while (!*(atomic_bool *)self->shared) sleep_ms(1);
    if (self->rank == 1) sleep_ms(DELAY_MS);
    assert_ok(ofishim_hold(self->context, 0));
    ofishim_set_log_hook(keep, NULL);
    rank_close(self);
    if (self->rank != 0) return;
    assert_null(strstr(text, "  wait  "));
    char *row = strstr(strstr(text, "  get  "), "batch");
    assert_int_equal(strtol(row + strlen("batch"), &row, 10), 1);
    assert_int_equal(strtol(row, &row, 10), 8);
    assert_true(strtol(row, NULL, 10) >= DELAY_MS * 1000L);
}

static void a_wait_is_charged_to_its_operation(void **state)
{
    (void)state;
    job_once(2, NO_SHARED, wait_for_a_slow_get, NULL);
}

static void a_path_gets_json(void **state)
{
    (void)state;
    char path[] = "/tmp/ofishim-stats-XXXXXX";
    const int file = mkstemp(path);
    assert_true(file >= 0);
    assert_int_equal(put_twice(path), OFISHIM_OK);
    memset(text, 0, sizeof text);
    assert_true(read(file, text, sizeof text - 1) > 0);
    close(file);
    unlink(path);
    assert_non_null(strstr(text, "\"put\", \"route\": \"shared\", \"calls\": 2, \"bytes\": 123,"));
}

static void a_relative_path_does_not_follow_chdir(void **state)
{
    (void)state;
    char home[4096];
    char folder[] = "/tmp/ofishim-stats-XXXXXX";
    assert_non_null(getcwd(home, sizeof home));
    assert_non_null(mkdtemp(folder));
    assert_true(chdir(folder) == 0 && mkdir("scratch", 0700) == 0);
    assert_int_equal(put_twice_then_move("run.json", "scratch"), OFISHIM_OK);
    assert_true(chdir(folder) == 0 && unlink("run.json") == 0 && rmdir("scratch") == 0);
    assert_true(chdir(home) == 0 && rmdir(folder) == 0);
}

static void a_stream_keeps_what_it_holds(void **state)
{
    (void)state;
    FILE *log = tmpfile();
    assert_true(log != NULL && fputs("earlier\n", log) >= 0 && fflush(log) == 0);
    char path[32];
    (void)snprintf(path, sizeof path, "/dev/fd/%d", fileno(log));
    assert_int_equal(put_twice(path), OFISHIM_OK);
    assert_int_equal(pread(fileno(log), text, 9, 0), 9);
    assert_memory_equal(text, "earlier\n{", 9);
    (void)fclose(log);
}

static void an_unwritable_path_is_refused_at_open(void **state)
{
    (void)state;
    assert_int_equal(put_twice("/no/such/folder/run.json"), OFISHIM_ERR_SETTING);
    assert_non_null(strstr(ofishim_last_error(), "/no/such/folder/run.json"));
}

// The cases below run in a new folder, which has a file "other". A hang ends the program.
static char home[4096];
static const char precious[] = "precious";

static void write_text(const char *path, const char *content)
{
    FILE *file = fopen(path, "w");
    assert_true(file != NULL && fputs(content, file) >= 0 && fclose(file) == 0);
}

static int enter_folder(void **state)
{
    (void)state;
    char folder[] = "/tmp/ofishim-stats-XXXXXX";
    if (getcwd(home, sizeof home) == NULL || mkdtemp(folder) == NULL || chdir(folder) != 0)
        return -1;
    write_text("other", precious);
    ofishim_set_log_hook(keep, NULL);
    alarm(60);
    return 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static int leave_folder(void **state)
{
    (void)state;
    char folder[4096];
    alarm(0);
    ofishim_set_log_hook(NULL, NULL);
    if (getcwd(folder, sizeof folder) == NULL || chdir(home) != 0) return -1;
    return nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

// Of the one entry that matches, and not of what it links to. A plain file's bytes go to `text`.
static mode_t kind_of(const char *pattern)
{
    glob_t found;
    struct stat status;
    assert_int_equal(glob(pattern, 0, NULL, &found), 0);
    assert_int_equal(found.gl_pathc, 1);
    assert_int_equal(lstat(found.gl_pathv[0], &status), 0);
    memset(text, 0, sizeof text);
    if (S_ISREG(status.st_mode)) {
        const int file = open(found.gl_pathv[0], O_RDONLY | O_CLOEXEC);
        assert_true(read(file, text, sizeof text - 1) >= 0);
        close(file);
    }
    globfree(&found);
    return status.st_mode & S_IFMT;
}

static void assert_file_holds(const char *pattern, const char *words)
{
    assert_int_equal(kind_of(pattern), S_IFREG);
    assert_non_null(strstr(text, words));
}

// The job runs, and what had its file's name is kept.
static void assert_moved_aside(mode_t kind)
{
    assert_int_equal(put_twice("./"), OFISHIM_OK);
    assert_file_holds("other", precious);
    assert_file_holds("stats.0.json", "\"bytes\": 123");
    assert_int_equal(kind_of("stats.before-*/stats.0.json"), kind);
}

static void a_link_is_not_followed(void **state)
{
    (void)state;
    assert_int_equal(symlink("other", "stats.0.json"), 0);
    assert_moved_aside(S_IFLNK);
    assert_int_equal(symlink("other", "run.json"), 0);
    assert_int_equal(put_twice("run.json"), OFISHIM_OK);
    assert_file_holds("other", precious);
}

static void a_link_to_nothing_makes_no_file(void **state)
{
    (void)state;
    assert_int_equal(symlink("absent", "stats.0.json"), 0);
    assert_moved_aside(S_IFLNK);
    assert_int_equal(access("absent", F_OK), -1);
}

static void a_link_to_a_device_is_not_followed(void **state)
{
    (void)state;
    assert_int_equal(symlink("/dev/null", "stats.0.json"), 0);
    assert_moved_aside(S_IFLNK);
}

static void an_empty_file_with_a_second_name_stays_empty(void **state)
{
    (void)state;
    write_text("empty", "");
    assert_int_equal(link("empty", "stats.0.json"), 0);
    assert_moved_aside(S_IFREG);
    assert_int_equal(kind_of("empty"), S_IFREG);
    assert_string_equal(text, "");
}

static void another_users_empty_file_is_not_filled(void **state)
{
    (void)state;
    write_text("stats.0.json", "");
    if (chown("stats.0.json", geteuid() + 1, getegid()) != 0) {
        print_message("# only root can make another user's file\n");
        skip();
    }
    assert_moved_aside(S_IFREG);
}

static void a_fifo_is_not_waited_for(void **state)
{
    (void)state;
    assert_int_equal(mkfifo("stats.0.json", 0600), 0);
    assert_moved_aside(S_IFIFO);
}

static void a_fifo_that_is_named_gets_json_if_it_has_a_reader(void **state)
{
    (void)state;
    assert_int_equal(mkfifo("pipe", 0600), 0);
    assert_int_equal(put_twice("./pipe"), OFISHIM_OK);
    assert_non_null(strstr(text, "traffic summary"));
    const int reader = open("pipe", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    assert_int_equal(put_twice("./pipe"), OFISHIM_OK);
    assert_true(read(reader, text, 1) == 1 && text[0] == '{');
    close(reader);
}

static void a_name_that_cannot_be_freed_gives_way_to_another(void **state)
{
    (void)state;
    assert_int_equal(mkdir("stats.0.json", 0700), 0);
    assert_int_equal(put_twice("./"), OFISHIM_OK);
    assert_non_null(strstr(text, "stats.0.json is taken"));
    assert_file_holds("stats.0-*.json", "\"bytes\": 123");
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter_folder, leave_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_summary_goes_to_the_log_hook),
        cmocka_unit_test(a_wait_is_charged_to_its_operation),
        cmocka_unit_test(a_path_gets_json),
        cmocka_unit_test(a_relative_path_does_not_follow_chdir),
        cmocka_unit_test(a_stream_keeps_what_it_holds),
        cmocka_unit_test(an_unwritable_path_is_refused_at_open),
        IN_FOLDER(a_link_is_not_followed),
        IN_FOLDER(a_link_to_nothing_makes_no_file),
        IN_FOLDER(a_link_to_a_device_is_not_followed),
        IN_FOLDER(an_empty_file_with_a_second_name_stays_empty),
        IN_FOLDER(another_users_empty_file_is_not_filled),
        IN_FOLDER(a_fifo_is_not_waited_for),
        IN_FOLDER(a_fifo_that_is_named_gets_json_if_it_has_a_reader),
        IN_FOLDER(a_name_that_cannot_be_freed_gives_way_to_another),
    };
    return cmocka_run_group_tests_name("statistics", tests, NULL, NULL);
}
