// Any user of a host can see a rank's local sockets, and send to them. The ranks play that user
// here, with nothing but the names of their own job's sockets.
#include "support/data.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <linux/sockios.h>

struct name {
    struct sockaddr_un address;
    socklen_t size;
};

static const char *const purposes[] = {"memory", "inbox"};

// False if this process has no such socket.
static bool find_own_socket(const char *purpose, struct name *name)
{
    char prefix[32];
    const size_t length = (size_t)snprintf(prefix, sizeof prefix, "ofishim-%s-", purpose);
    for (int descriptor = 0; descriptor < 1024; descriptor++) {
        *name = (struct name){.size = sizeof name->address};
        if (getsockname(descriptor, (struct sockaddr *)&name->address, &name->size) == 0 &&
            strncmp(&name->address.sun_path[1], prefix, length) == 0) {
            return true;
        }
    }
    return false;
}

// It has a name, to which replies could go.
static int open_stranger(void)
{
    const int stranger = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    const struct sockaddr any = {.sa_family = AF_UNIX};
    assert_int_equal(bind(stranger, &any, sizeof any.sa_family), 0);
    return stranger;
}

static void send_zeros(int stranger, const struct name *to, size_t length, int flags)
{
    static const char zeros[64];
    assert_int_equal(
        sendto(stranger, zeros, length, flags, (const struct sockaddr *)&to->address, to->size),
        length);
}

// A socket's buffer holds a few hundred replies, and one stranger's queue holds ten.
static void unread_refusals_do_not_stall_an_allocation(struct rank *self)
{
    ofishim_options options = rank_options(self);
    options.timeout_ms = 10000;
    assert_ok(ofishim_open(&options, &self->context));
    struct name server;
    assert_true(find_own_socket("memory", &server));
    int strangers[100];
    for (size_t i = 0; i < COUNT_OF(strangers); i++) {
        strangers[i] = open_stranger();
        for (size_t count = 0; count < 36; count++)
            send_zeros(strangers[i], &server, count % 3 * 8, 0);
    }
    rank_barrier(self);
    ofishim_window *window = new_window(self, MIB);
    assert_non_null(part_of(window, next_rank(self)).local);
    assert_ok(ofishim_window_free(window));
    for (size_t i = 0; i < COUNT_OF(strangers); i++) {
        char reply = 0;
        assert_int_equal(recv(strangers[i], &reply, 1, MSG_DONTWAIT), -1);
        close(strangers[i]);
    }
}

// The rank is stopped, so whatever got into a queue would stay there, and keep its neighbours out.
static void a_strangers_datagrams_are_never_queued(struct rank *self)
{
    struct name *names = self->shared;
    rank_open(self);
    for (size_t i = 0; self->rank == 1 && i < COUNT_OF(purposes); i++)
        assert_true(find_own_socket(purposes[i], &names[i]));
    rank_barrier(self);
    if (self->rank == 0) {
        const int stranger = open_stranger();
        int queued = -1;
        rank_stop(1);
        for (size_t i = 0; i < COUNT_OF(purposes); i++) {
            for (size_t length = 0; length <= 64; length++)
                send_zeros(stranger, &names[i], length, MSG_DONTWAIT);
        }
        assert_true(ioctl(stranger, SIOCOUTQ, &queued) == 0 && queued == 0);
        close(stranger);
        assert_int_equal(kill(rank_pid(1), SIGCONT), 0);
    }
    rank_barrier(self);
    exercise(self);
}

static int names_taken;

// Each all-gather of the opening is a moment at which someone may have seen one name.
static int take_names_then_gather(void *user, const void *mine, void *all, size_t length)
{
    struct name seen;
    if (names_taken == 0 && find_own_socket("memory", &seen)) {
        struct sockaddr_un guess = {.sun_family = AF_UNIX};
        const int size = snprintf(&guess.sun_path[1], sizeof guess.sun_path - 1,
                                  "ofishim-inbox%.17s", strrchr(&seen.address.sun_path[1], '-'));
        names_taken +=
            bind(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), (struct sockaddr *)&guess,
                 (socklen_t)(sizeof guess.sun_family + 1 + (size_t)size)) == 0;
    }
    const ofishim_group *group = user;
    return group->allgather(group->user, mine, all, length);
}

static void one_name_does_not_give_away_the_next(struct rank *self)
{
    static ofishim_group group;
    group =
        (ofishim_group){sizeof group, self->rank, self->size, take_names_then_gather, &self->group};
    ofishim_options options = rank_options(self);
    options.group = &group;
    assert_ok(ofishim_open(&options, &self->context));
    assert_int_equal(names_taken, 1);
    exercise(self);
}

int main(void)
{
    static const struct rank_case cases[] = {
        CASE(unread_refusals_do_not_stall_an_allocation),
        CASE(a_strangers_datagrams_are_never_queued),
        CASE(one_name_does_not_give_away_the_next),
    };
    const struct suite suite = {2, ONE_HOST, CASES(cases), .no_context = true, .fresh = true};
    return run_suites(&suite, 1);
}
