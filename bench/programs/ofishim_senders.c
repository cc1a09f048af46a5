/* Two ends, each with a stream of 8-byte tagged messages to or from one of the last two ranks. Of
 * three ranks, those ends are threads of the first; of four, they are the first two.
 */
#include "ofishim_link.h"

#include "message_steps.h"

#include <pthread.h>

enum { STREAMS = 2, BYTES = 8, BATCHES = 5 };
/* Many of the scheduler's slices, since the four ends may outnumber the cores. */
static const double batch_seconds = 0.06;

typedef struct {
    _Alignas(128) End end; /* Threads share no cache line. */
    long sent;
    unsigned char buffers[DEPTH * BYTES];
} Worker;

static int rank, size;
static bool first_ranks_send;

/* The receiver keeps the time, and its answers say whether to go on. */
static void *work(void *subject)
{
    Worker *worker = subject;
    const double deadline = now() + batch_seconds;
    for (bool more = true; more;) {
        more = stream(&worker->end, worker->end.leads || now() < deadline);
        if (worker->end.leads) worker->sent += DEPTH;
    }
    return NULL;
}

/* Collective. The longest time of any rank, over the messages of both senders. */
static double time_workers(Worker *workers, int count)
{
    pthread_t threads[STREAMS];
    for (int i = 0; i < count; i++) workers[i].sent = 0;
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = now();
    for (int i = 1; i < count; i++) {
        require(pthread_create(&threads[i], NULL, work, &workers[i]) == 0, "its threads");
    }
    work(&workers[0]);
    for (int i = 1; i < count; i++) pthread_join(threads[i], NULL);
    double seconds = now() - start;
    long sent = 0;
    for (int i = 0; i < count; i++) sent += workers[i].sent;
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    MPI_Allreduce(MPI_IN_PLACE, &sent, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0) report_payload((double)sent * BYTES);
    return seconds / (double)sent;
}

/* Collective. Each of this rank's `count` links gets a thread. */
static void measure(const char *name, const Link *links, int count)
{
    Worker workers[STREAMS] = {0};
    for (int i = 0; i < count; i++) {
        workers[i].end = (End){.name = name,
                               .link = links[i],
                               .leads = (rank < size - STREAMS) == first_ranks_send,
                               .buffers = workers[i].buffers,
                               .bytes = BYTES,
                               .thorough = true};
    }
    double seconds[BATCHES + 1]; /* The first warms up. */
    for (int i = 0; i <= BATCHES; i++) {
        seconds[i] = time_workers(workers, count);
        for (int j = 0; j < count; j++) workers[j].end.thorough = false;
    }
    if (rank == 0) report_time(name, median(seconds + 1, BATCHES));
}

static void measure_processes(const char *name)
{
    const Link link = {open_context(MPI_COMM_WORLD, OFISHIM_NEED_OPTIONAL),
                       (rank + STREAMS) % size};
    measure(name, &link, 1);
    done(ofishim_close(link.context));
}

static void measure_one_context(const char *name)
{
    ofishim_context *context = open_context(MPI_COMM_WORLD, OFISHIM_NEED_OPTIONAL);
    const Link links[STREAMS] = {{context, rank == 0 ? 1 : 0}, {context, 2}};
    measure(name, links, rank == 0 ? STREAMS : 1);
    done(ofishim_close(context));
}

static void measure_a_context_each(const char *name)
{
    MPI_Comm pairs[STREAMS];
    Link links[STREAMS];
    int count = 0;
    for (int receiver = 1; receiver <= STREAMS; receiver++) {
        const bool member = rank == 0 || rank == receiver;
        MPI_Comm pair = MPI_COMM_NULL;
        MPI_Comm_split(MPI_COMM_WORLD, member ? 0 : MPI_UNDEFINED, rank, &pair);
        if (!member) continue;
        pairs[count] = pair;
        links[count++] = (Link){open_context(pair, OFISHIM_NEED_OPTIONAL), rank == 0 ? 1 : 0};
    }
    measure(name, links, count);
    for (int i = 0; i < count; i++) {
        done(ofishim_close(links[i].context));
        MPI_Comm_free(&pairs[i]);
    }
}

static void run_row(const char *name, int ranks, void (*row)(const char *name))
{
    first_ranks_send = strstr(name, "senders") == name;
    if (size == ranks && wanted(name)) row(name);
}

int main(int argc, char **argv)
{
    int provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    require(size == 3 || size == 4, "three or four ranks");
    run_row("senders_one_context", 3, measure_one_context);
    run_row("senders_two_contexts", 3, measure_a_context_each);
    run_row("senders_two_processes", 4, measure_processes);
    run_row("receivers_one_context", 3, measure_one_context);
    run_row("receivers_two_contexts", 3, measure_a_context_each);
    run_row("receivers_two_processes", 4, measure_processes);
    MPI_Finalize();
    return 0;
}
