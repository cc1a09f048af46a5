// OFISHIM_STATS, as a summary and as a file.
#include "support/suite.h"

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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_summary_goes_to_the_log_hook),
        cmocka_unit_test(a_path_gets_json),
        cmocka_unit_test(a_relative_path_does_not_follow_chdir),
        cmocka_unit_test(a_stream_keeps_what_it_holds),
        cmocka_unit_test(an_unwritable_path_is_refused_at_open),
    };
    return cmocka_run_group_tests_name("statistics", tests, NULL, NULL);
}
