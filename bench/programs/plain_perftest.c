/* Runs ucx_perftest's client on the first rank and its server on the second, so that they are
 * placed as other ranks are, and reports its figures. The ranks sleep meanwhile.
 *
 *   mpirun -n 2 plain_perftest UCX_PERFTEST
 */
#include "perftest.h"
#include "together.h"

#include <limits.h>
#include <netinet/in.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LINE_BYTES = 512 };

typedef struct {
    char host[HOST_NAME_MAX + 1];
    int port;
} Server;

static Perftest tests[MOST_PERFTESTS];
static int test_count;

/* Returns the descriptor of a file for -b. One launch for each test would take far longer. */
static int write_batch(void)
{
    const int batch = memfd_create("batch", 0);
    for (const Perftest *t = tests; t < tests + test_count; t++) {
        require(dprintf(batch, "%s -t %s -s %zu -O %d -w %ld -n %ld\n", t->name.text, t->test,
                        t->bytes, t->window, t->warm_up, t->iterations) > 0,
                "a batch file");
    }
    return batch;
}

/* With a null `host` it is the server. */
static pid_t launch(char *program, char *host, int port, int output)
{
    char batch[32];
    char number[16];
    (void)snprintf(batch, sizeof batch, "/proc/self/fd/%d", write_batch());
    (void)snprintf(number, sizeof number, "%d", port);
    char *const arguments[] = {program, (char[]){"-fvb"}, batch, (char[]){"-p"}, number, host,
                               NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    pid_t child = 0;
    require(posix_spawn(&child, program, &actions, NULL, arguments, environ) == 0, program);
    posix_spawn_file_actions_destroy(&actions);
    return child;
}

static void finish(pid_t child)
{
    int status = 0;
    require(waitpid(child, &status, 0) == child && status == 0, "ucx_perftest to succeed");
}

static int free_port(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET};
    socklen_t length = sizeof address;
    const int probe = socket(AF_INET, SOCK_STREAM, 0);
    require(bind(probe, (struct sockaddr *)&address, length) == 0 &&
                getsockname(probe, (struct sockaddr *)&address, &length) == 0,
            "a free port");
    close(probe);
    return ntohs(address.sin_port);
}

/* Connecting would use up the one connection that the server accepts. */
static bool is_listening(int port)
{
    char entry[32];
    (void)snprintf(entry, sizeof entry, ":%04X 00000000:0000 0A", (unsigned)port);
    FILE *sockets = fopen("/proc/net/tcp", "re");
    require(sockets != NULL, "a readable /proc/net/tcp");
    bool found = false;
    char line[LINE_BYTES];
    while (!found && fgets(line, sizeof line, sockets) != NULL) found = strstr(line, entry) != NULL;
    (void)fclose(sockets);
    return found;
}

static void serve(char *program)
{
    Server server = {.port = free_port()};
    require(gethostname(server.host, sizeof server.host) == 0, "its host's name");
    const pid_t child = launch(program, NULL, server.port, STDERR_FILENO);
    while (!is_listening(server.port)) {
        require(waitpid(child, NULL, WNOHANG) == 0, "ucx_perftest to listen");
        sleep_ms(5);
    }
    MPI_Send(&server, sizeof server, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    finish(child);
}

/* A result is a line of CSV that starts with the test's name. It ends with the overall rate, which
 * has more digits than the latency that is its inverse. */
static bool report_result(const char *line, const Perftest *test)
{
    const size_t length = strlen(test->name.text);
    if (strncmp(line, test->name.text, length) != 0 || line[length] != ',') return false;
    const double rate = strtod(strrchr(line, ',') + 1, NULL);
    require(rate > 0, "a message rate from ucx_perftest");
    report_time(test->name.text, 1 / rate);
    report_payload((double)test->bytes * (double)test->iterations);
    return true;
}

static void drive(char *program)
{
    Server server;
    char host[sizeof server.host];
    MPI_Recv(&server, sizeof server, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    require(gethostname(host, sizeof host) == 0, "its host's name");
    if (strcmp(host, server.host) == 0) (void)snprintf(server.host, sizeof host, "127.0.0.1");

    int ends[2];
    require(pipe(ends) == 0, "a pipe");
    const pid_t child = launch(program, server.host, server.port, ends[1]);
    close(ends[1]);
    FILE *output = fdopen(ends[0], "r");
    require(output != NULL, "a pipe");
    int reported = 0;
    char line[LINE_BYTES];
    while (fgets(line, sizeof line, output) != NULL) {
        (void)fputs(line, stdout);
        if (reported < test_count && report_result(line, &tests[reported])) reported++;
    }
    (void)fclose(output);
    finish(child);
    require(reported == test_count, "a result for each test");
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    require(argc == 2, "the path of ucx_perftest");
    const bool leads = other_rank() == 1;
    test_count = list_perftests(tests);
    if (test_count > 0) (leads ? drive : serve)(argv[1]);
    MPI_Finalize();
    return 0;
}
