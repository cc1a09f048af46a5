// OFISHIM_LOG=trace shows each operation, and the level below it does not.
#include "support/choice.h"
#include "support/data.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static char traced[8192];

static void keep_trace(void *user, ofishim_log_level level, const char *message)
{
    (void)user;
    if (level != OFISHIM_LOG_TRACE) return;
    pthread_mutex_lock(&mutex);
    const size_t used = strlen(traced);
    (void)snprintf(traced + used, sizeof traced - used, "%s\n", message);
    pthread_mutex_unlock(&mutex);
}

static void communicate_at(struct rank *self, const char *level)
{
    traced[0] = '\0';
    setenv("OFISHIM_LOG", level, 1);
    ofishim_set_log_hook(keep_trace, NULL);
    rank_open(self);
    ofishim_window *window = new_window(self, 8);
    char word[8] = {0};
    if (self->rank == 0) {
        put_word(window, 1, 0, 5);
        assert_ok(ofishim_flush_peer(self->context, 1));
        assert_ok(ofishim_send(self->context, 1, 77, word, 3));
    } else {
        assert_ok(ofishim_receive(self->context, 0, 77, OFISHIM_EXACT_TAG, word, 8, NULL));
    }
    rank_close(self);
}

static void each_operation_is_shown(struct rank *self)
{
    communicate_at(self, "debug");
    assert_string_equal(traced, "");
    communicate_at(self, "trace");
    if (self->rank == 0) {
        assert_holds(traced, "put: peer 1, 8 bytes, route ");
        assert_holds(traced, "flush: peer 1");
        assert_holds(traced, "peer 1, 3 bytes, tag 77");
    } else {
        assert_holds(traced, "peer 0, 3 bytes, tag 77");
    }
}

int main(void)
{
    static const struct rank_case cases[] = {CASE(each_operation_is_shown)};
    const struct suite suite = {2, ONE_HOST, CASES(cases), .no_context = true};
    return run_suites(&suite, 1);
}
