/*
 * A Global Arrays job of the kind that quantum chemistry runs: a shared counter hands out tasks,
 * and each task gets two blocks, multiplies them, and accumulates the product. Nothing here knows
 * of ofishim.
 *
 *     ga_tasks [ORDER [BLOCK]]
 *
 * It computes C = A B for matrices of ORDER rows, and checks every element. A task moves 3 BLOCK^2
 * numbers for 2 BLOCK^3 operations, so BLOCK sets the share of the time spent computing.
 */
#include <ga.h>
#include <macdecls.h>
#include <mpi.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_ORDER = 1024, DEFAULT_BLOCK = 32, LARGEST_ORDER = 32768, USAGE = 2 };

struct job {
    int order;
    int block;
    int a, b, c, counter; /* Global arrays. */
    double *left, *right, *product;
};

/* Small whole numbers, so that the product is exact in any order and has a closed form. */
static double row_term(int index)
{
    return index % 7 - 2;
}

static double column_term(int index)
{
    return index % 11 - 4;
}

static int create_matrix(int order, char *name)
{
    int extents[2] = {order, order};
    const int matrix = NGA_Create(C_DBL, 2, extents, name, NULL);
    if (matrix == 0) GA_Error("cannot create a matrix", order);
    return matrix;
}

/* Calls `visit` on each element that this rank owns, and sums what it returns. */
static long each_own_element(int matrix, int (*visit)(double *, int, int, void *), void *user)
{
    int low[2];
    int high[2];
    NGA_Distribution(matrix, GA_Nodeid(), low, high);
    if (low[0] < 0 || high[0] < low[0] || high[1] < low[1]) return 0;
    double *elements = NULL;
    int stride = 0;
    NGA_Access(matrix, low, high, &elements, &stride);
    long sum = 0;
    for (int row = low[0]; row <= high[0]; row++) {
        double *own_row = elements + (size_t)(row - low[0]) * (size_t)stride;
        for (int column = low[1]; column <= high[1]; column++) {
            sum += visit(&own_row[column - low[1]], row, column, user);
        }
    }
    NGA_Release_update(matrix, low, high);
    return sum;
}

static int fill(double *element, int row, int column, void *unused)
{
    (void)unused;
    *element = row_term(row) + column_term(column);
    return 0;
}

struct sums {
    double count, rows, columns, products;
};

static int is_wrong(double *element, int row, int column, void *user)
{
    const struct sums *sums = user;
    return *element != row_term(row) * (sums->rows + sums->count * column_term(column)) +
                           sums->products + sums->columns * column_term(column);
}

static long count_wrong(const struct job *job)
{
    struct sums sums = {job->order, 0, 0, 0};
    for (int index = 0; index < job->order; index++) {
        sums.rows += row_term(index);
        sums.columns += column_term(index);
        sums.products += row_term(index) * column_term(index);
    }
    long wrong = each_own_element(job->c, is_wrong, &sums);
    GA_Lgop(&wrong, 1, "+");
    return wrong;
}

static void multiply(size_t size, const double *restrict left, const double *restrict right,
                     double *restrict product)
{
    memset(product, 0, size * size * sizeof *product);
    for (size_t row = 0; row < size; row++) {
        for (size_t inner = 0; inner < size; inner++) {
            const double factor = left[row * size + inner];
            for (size_t column = 0; column < size; column++) {
                product[row * size + column] += factor * right[inner * size + column];
            }
        }
    }
}

struct patch {
    int low[2], high[2];
};

static struct patch block_at(const struct job *job, long row, long column)
{
    const int top = (int)row * job->block;
    const int left = (int)column * job->block;
    return (struct patch){{top, left}, {top + job->block - 1, left + job->block - 1}};
}

/* Returns the seconds that this rank spent computing. */
static double run_tasks(struct job *job)
{
    const long blocks = job->order / job->block;
    int first = 0;
    double one = 1;
    double computing = 0;
    for (long task; (task = NGA_Read_inc(job->counter, &first, 1)) < blocks * blocks * blocks;) {
        const long row = task % blocks;
        const long column = task / blocks % blocks;
        const long inner = task / blocks / blocks;
        struct patch patch = block_at(job, row, inner);
        NGA_Get(job->a, patch.low, patch.high, job->left, &job->block);
        patch = block_at(job, inner, column);
        NGA_Get(job->b, patch.low, patch.high, job->right, &job->block);

        const double start = MPI_Wtime();
        multiply((size_t)job->block, job->left, job->right, job->product);
        computing += MPI_Wtime() - start;

        patch = block_at(job, row, column);
        NGA_Acc(job->c, patch.low, patch.high, job->product, &job->block, &one);
    }
    return computing;
}

static int run(struct job *job)
{
    int one = 1;
    job->a = create_matrix(job->order, "A");
    job->b = create_matrix(job->order, "B");
    job->c = create_matrix(job->order, "C");
    job->counter = NGA_Create(C_LONG, 1, &one, "next task", NULL);
    const size_t elements = (size_t)job->block * (size_t)job->block;
    job->left = malloc(3 * elements * sizeof(double));
    if (job->counter == 0 || job->left == NULL) {
        GA_Error("out of memory", job->block);
        abort();
    }
    job->right = job->left + elements;
    job->product = job->right + elements;

    each_own_element(job->a, fill, NULL);
    each_own_element(job->b, fill, NULL);
    GA_Zero(job->c);
    GA_Zero(job->counter);

    const double start = MPI_Wtime();
    double computing = run_tasks(job);
    GA_Sync();
    const double seconds = MPI_Wtime() - start;

    GA_Dgop(&computing, 1, "+");
    const long wrong = count_wrong(job);
    if (GA_Nodeid() == 0) {
        printf("ranks=%d order=%d block=%d seconds=%.4f compute_share=%.3f wrong=%ld\n",
               GA_Nnodes(), job->order, job->block, seconds, computing / GA_Nnodes() / seconds,
               wrong);
    }
    free(job->left);
    return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* Returns 0 for text that is no size. */
static int parse_size(const char *text)
{
    char *end = NULL;
    const long size = strtol(text, &end, 10);
    return *end == '\0' && size > 0 && size <= LARGEST_ORDER ? (int)size : 0;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    GA_Initialize();
    struct job job = {.order = argc > 1 ? parse_size(argv[1]) : DEFAULT_ORDER,
                      .block = argc > 2 ? parse_size(argv[2]) : DEFAULT_BLOCK};
    int status = USAGE;
    if (argc <= 3 && job.order != 0 && job.block != 0 && job.order % job.block == 0) {
        status = run(&job);
    } else if (GA_Nodeid() == 0) {
        fprintf(stderr,
                "usage: ga_tasks [ORDER [BLOCK]], where ORDER is at most %d and a multiple of "
                "BLOCK (defaults: %d and %d)\n",
                LARGEST_ORDER, DEFAULT_ORDER, DEFAULT_BLOCK);
    }
    GA_Terminate();
    MPI_Finalize();
    return status;
}
