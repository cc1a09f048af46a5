// The request forms: they return at once, and each of MPI's waits and tests completes them.
#include "job.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum { PIECES = 40, WORDS = 700 };
enum completion {
    WAIT,
    WAIT_ALL,
    WAIT_ANY,
    WAIT_SOME,
    TEST,
    TEST_ALL,
    TEST_ANY,
    TEST_SOME,
    GET_STATUS,
    COMPLETIONS
};

static long word_of(int owner, int index)
{
    return 1000000L * owner + index;
}

// The even pieces are spread out, so that they take a round trip even on one host.
static MPI_Datatype spread;

static struct window open_numbered(void)
{
    struct window window = open_window(MPI_WIN_FLAVOR_DYNAMIC, sizeof(long) * 2 * PIECES * WORDS);
    for (int index = 0; index < PIECES * WORDS; index++) {
        const int piece = index / WORDS;
        const int place = 2 * piece * WORDS + index % WORDS * (piece % 2 == 0 ? 2 : 1);
        ((long *)window.base)[place] = word_of(rank, index);
    }
    MPI_Type_vector(WORDS, 1, 2, MPI_LONG, &spread);
    MPI_Type_commit(&spread);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_lock_all(0, window.handle);
    return window;
}

static void start_reads(const struct window *window, long *found, MPI_Request *requests)
{
    memset(found, 0, sizeof(long) * PIECES * WORDS);
    for (int piece = 0; piece < PIECES; piece++) {
        long *place = found + (ptrdiff_t)piece * WORDS;
        const MPI_Aint start = window->next_start + (MPI_Aint)sizeof(long) * 2 * piece * WORDS;
        if (piece % 2 == 0) {
            MPI_Rget_accumulate(NULL, 0, MPI_LONG, place, WORDS, MPI_LONG, next, start, 1, spread,
                                MPI_NO_OP, window->handle, &requests[piece]);
        } else {
            MPI_Rget(place, WORDS, MPI_LONG, next, start, WORDS, MPI_LONG, window->handle,
                     &requests[piece]);
        }
    }
}

static void assert_piece(const long *found, int piece)
{
    for (int index = piece * WORDS; index < (piece + 1) * WORDS; index++)
        assert_int_equal(found[index], word_of(next, index));
}

static void complete_some(enum completion how, MPI_Request *requests, int oldest)
{
    MPI_Status statuses[PIECES];
    int indices[PIECES];
    int done = 0;
    switch (how) {
    case WAIT: MPI_Wait(&requests[oldest], statuses); break;
    case WAIT_ALL: MPI_Waitall(PIECES, requests, statuses); break;
    case WAIT_ANY: MPI_Waitany(PIECES, requests, indices, statuses); break;
    case WAIT_SOME: MPI_Waitsome(PIECES, requests, &done, indices, statuses); break;
    case TEST: MPI_Test(&requests[oldest], &done, MPI_STATUS_IGNORE); break;
    case TEST_ALL: MPI_Testall(PIECES, requests, &done, statuses); break;
    case TEST_ANY: MPI_Testany(PIECES, requests, indices, &done, statuses); break;
    case TEST_SOME: MPI_Testsome(PIECES, requests, &done, indices, statuses); break;
    default:
        MPI_Request_get_status(requests[oldest], &done, statuses);
        if (done) MPI_Request_free(&requests[oldest]);
    }
}

// Each piece is there as soon as its request is gone.
static void complete(enum completion how, MPI_Request *requests, const long *found)
{
    bool seen[PIECES] = {false};
    for (int oldest = 0; oldest < PIECES;) {
        complete_some(how, requests, oldest);
        for (int piece = oldest; piece < PIECES; piece++) {
            if (requests[piece] != MPI_REQUEST_NULL || seen[piece]) continue;
            assert_piece(found, piece);
            seen[piece] = true;
        }
        while (oldest < PIECES && seen[oldest]) oldest++;
    }
}

static bool is_stopped(pid_t process)
{
    char path[64];
    char line[512] = "";
    (void)snprintf(path, sizeof path, "/proc/%d/stat", process);
    FILE *file = fopen(path, "re");
    assert_non_null(file);
    assert_non_null(fgets(line, sizeof line, file));
    (void)fclose(file);
    return strstr(line, ") T ") != NULL;
}

// The test hosts share their process ids.
static void check_stopped_target(const struct window *window, long *found)
{
    int target = getpid();
    MPI_Bcast(&target, 1, MPI_INT, 1, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        MPI_Request request = MPI_REQUEST_NULL;
        int done = 0;
        kill(target, SIGSTOP);
        while (!is_stopped(target)) usleep(100);
        usleep(20000); // For its other threads.
        MPI_Rget_accumulate(NULL, 0, MPI_LONG, found, WORDS, MPI_LONG, 1, window->next_start, 1,
                            spread, MPI_NO_OP, window->handle, &request);
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        kill(target, SIGCONT);
        assert_false(done);
        wait_for(&request);
        assert_piece(found, 0);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

static int handled;

// NOLINTNEXTLINE(readability-non-const-parameter): MPI gives the type.
static void count_error(MPI_Win *window, int *code, ...)
{
    (void)window;
    handled += *code != MPI_SUCCESS;
}

// Whichever handlers the program has, it gets the error and goes on.
static void check_refusal(const struct window *window, MPI_Errhandler of_window,
                          MPI_Errhandler of_communicators)
{
    long unattached = 0;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Win_set_errhandler(window->handle, of_window);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, of_communicators);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, of_communicators);
    int result = MPI_Rget(&unattached, 1, MPI_LONG, next, window->next_start - 8, 1, MPI_LONG,
                          window->handle, &request);
    // NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): it does not know MPI_Rget.
    if (result == MPI_SUCCESS) result = MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Error_class(result, &result);
    assert_int_equal(result, MPI_ERR_RMA_RANGE);
    MPI_Win_set_errhandler(window->handle, MPI_ERRORS_ARE_FATAL);
}

void check_requests(void)
{
    static long found[PIECES * WORDS];
    MPI_Request requests[PIECES];
    struct window window = open_numbered();
    for (enum completion how = WAIT; how < COMPLETIONS; how++) {
        start_reads(&window, found, requests);
        complete(how, requests, found);
    }
    check_stopped_target(&window, found);
    MPI_Errhandler counter = MPI_ERRHANDLER_NULL;
    MPI_Win_create_errhandler(count_error, &counter);
    handled = 0;
    check_refusal(&window, counter, MPI_ERRORS_RETURN);
    assert_int_equal(handled, 1);
    MPI_Errhandler_free(&counter);
    check_refusal(&window, MPI_ERRORS_RETURN, MPI_ERRORS_RETURN);
    check_refusal(&window, MPI_ERRORS_RETURN, MPI_ERRORS_ARE_FATAL);

    MPI_Status statuses[PIECES];
    int done = 0;
    start_reads(&window, found, requests);
    MPI_Win_flush_local(next, window.handle);
    MPI_Testall(PIECES, requests, &done, statuses);
    assert_true(done);

    start_reads(&window, found, requests);
    for (int piece = 0; piece < PIECES; piece++) MPI_Request_free(&requests[piece]);
    MPI_Win_flush(next, window.handle);
    for (int piece = 0; piece < PIECES; piece++) assert_piece(found, piece);

    start_reads(&window, found, requests);
    MPI_Win_unlock_all(window.handle);
    close_window(&window);
    complete(WAIT_ALL, requests, found);
    MPI_Type_free(&spread);
}

void request_unattached_bytes(void)
{
    struct window window = open_numbered();
    long word = 0;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    if (rank == 0) {
        MPI_Rget(&word, 1, MPI_LONG, next, window.next_start - 8, 1, MPI_LONG, window.handle,
                 &request);
        wait_for(&request);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}
